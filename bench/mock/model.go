// Package mock has the model and tool servers behind a benchmarked gateway. They share a core
// with the load, so unlike the servers that tests use they record nothing and parse little.
package mock

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Behaviour says how a Model answers. The zero value repeats the last message a word a chunk,
// as fast as the socket takes it.
type Behaviour struct {
	// Pace is the time between words. When it is set, each word is flushed on its own.
	Pace time.Duration
	// Stamp replaces each word with the value of Clock when it was written.
	Stamp bool
	// CallTool passes the prompt through the first tool before repeating it.
	CallTool bool
}

// Model is a streaming OpenAI-compatible server.
type Model struct {
	Behaviour
	gate     atomic.Pointer[chan struct{}]
	messages atomic.Int64
}

var epoch = time.Now()

// Clock is the monotonic time that stamped words carry.
func Clock() time.Duration { return time.Since(epoch) }

// Hold stops every answer after its first word, until release is called.
func (m *Model) Hold() (release func()) {
	gate := make(chan struct{})
	m.gate.Store(&gate)
	return sync.OnceFunc(func() {
		m.gate.Store(nil)
		close(gate)
	})
}

// Messages is how many messages the latest request had.
func (m *Model) Messages() int { return int(m.messages.Load()) }

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const inputTokens = 10
	asked, err := readRequest(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.messages.Store(int64(len(asked.messageSizes)))
	out := openStream(w)
	if !m.CallTool || asked.last.role == "tool" {
		out.end("stop", inputTokens, m.repeat(out, r, asked.last.text))
		return
	}
	out.toolCall("call_1", toolName(0), echoArguments(asked.last.text))
	out.end("tool_calls", inputTokens, 1)
}

func (m *Model) repeat(out *chunks, r *http.Request, text []byte) (words int) {
	var due time.Time
	if m.Pace > 0 {
		// A random phase keeps streams from ticking together, which would batch the gateway's work.
		due = time.Now().Add(rand.N(m.Pace))
	}
	for word := range bytes.SplitAfterSeq(text, []byte(" ")) {
		if m.Pace > 0 {
			time.Sleep(time.Until(due))
			due = due.Add(m.Pace)
		}
		if m.Stamp {
			word = append(strconv.AppendInt(nil, int64(Clock()), 10), ' ')
		}
		out.delta(`{"content":`, word, `}`)
		words++
		if gate := m.gate.Load(); gate != nil {
			out.flush()
			select {
			case <-*gate:
			case <-r.Context().Done():
			}
			due = time.Now()
		} else if m.Pace > 0 {
			out.flush()
		}
		if r.Context().Err() != nil {
			break
		}
	}
	return words
}
