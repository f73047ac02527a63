// Package mock has the model and tool servers behind a benchmarked gateway. They share a core
// with the load, so unlike the servers that tests use they record nothing and parse little.
package mock

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"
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

const chunkHead = `data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1767225600,"model":"echo","choices":[`

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	last, count, err := lastMessage(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.messages.Store(int64(count))
	w.Header().Set("Content-Type", "text/event-stream")
	out := &chunks{w: w}
	out.delta(`{"role":"assistant","content":`, nil, `}`)
	reason, words := "tool_calls", 1
	if m.CallTool && last.role != "tool" {
		var arguments jx.Writer
		arguments.RawStr(`{"text":`)
		arguments.ByteStr(last.text)
		arguments.ObjEnd()
		out.delta(`{"tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"`+toolName(0)+`","arguments":`, arguments.Buf, `}}]}`)
	} else {
		reason, words = "stop", m.repeat(out, r, last.text)
	}
	_, _ = io.WriteString(w, chunkHead+`{"index":0,"delta":{},"finish_reason":"`+reason+"\"}]}\n\n"+
		chunkHead+`],"usage":{"prompt_tokens":10,"completion_tokens":`+strconv.Itoa(words)+`,"total_tokens":`+strconv.Itoa(10+words)+"}}\n\n"+
		"data: [DONE]\n\n")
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

type chunks struct {
	w      http.ResponseWriter
	buffer jx.Writer
}

// delta writes a chunk whose delta is the text, as a JSON string, between two pieces of JSON.
func (c *chunks) delta(before string, text []byte, after string) {
	c.buffer.Reset()
	c.buffer.RawStr(chunkHead + `{"index":0,"delta":`)
	c.buffer.RawStr(before)
	c.buffer.ByteStr(text)
	c.buffer.RawStr(after)
	c.buffer.RawStr(",\"finish_reason\":null}]}\n\n")
	_, _ = c.w.Write(c.buffer.Buf) // a reader that has gone cancels the request's context
}

func (c *chunks) flush() { c.w.(http.Flusher).Flush() }

type message struct {
	role string
	text []byte
}

func lastMessage(body io.Reader) (last message, count int, err error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return last, 0, err
	}
	var raw jx.Raw
	err = jx.DecodeBytes(data).ObjBytes(func(d *jx.Decoder, key []byte) error {
		if string(key) != "messages" {
			return d.Skip()
		}
		return d.Arr(func(d *jx.Decoder) (err error) {
			count++
			raw, err = d.Raw()
			return err
		})
	})
	if err != nil {
		return last, 0, err
	}
	err = jx.DecodeBytes(raw).ObjBytes(last.field)
	return last, count, err
}

func (m *message) field(d *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "role":
		m.role, err = d.Str()
	case "content", "text":
		if d.Next() == jx.Array {
			return d.Arr(func(d *jx.Decoder) error { return d.ObjBytes(m.field) })
		}
		m.text, err = d.StrAppend(m.text)
	default:
		err = d.Skip()
	}
	return err
}
