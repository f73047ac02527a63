package window_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/investigation"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

var incident = investigation.Case{Number: 7, Rounds: 100, LogBytes: 21_000}

// investigator plays the investigation's model, and counts 2.5 bytes of a request's body as a token.
type investigator struct {
	t      *testing.T
	window int
	// tools is how many are offered: a multiple of ten.
	tools int
	// statesNumbers says that a refusal gives the window and the count.
	statesNumbers bool
	// before, if it is set, runs ahead of each call that is not for a summary.
	before func(call *modeltest.Call, summaries int)

	mu sync.Mutex
	// largest is the most tokens of a request since the last refusal.
	refusals, largest int
	// summarized counts the requests for a summary by their text, and toolCalls the calls by their id.
	summarized, toolCalls map[string]int
}

func (m *investigator) reply(call *modeltest.Call) {
	tokens, last := investigation.Tokens(len(call.Body)), call.Messages[len(call.Messages)-1]
	if tokens > m.window {
		m.note(func() { m.refusals, m.largest = m.refusals+1, 0 })
		refusal := "the input exceeds the context length"
		if m.statesNumbers {
			refusal = fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", m.window, tokens)
		}
		call.Fail(http.StatusBadRequest, refusal)
		return
	}
	if !strings.Contains(call.Prompt(), incident.Question()) {
		m.t.Errorf("call %d lacks the question: %.500q", call.Number, call.Prompt())
	}
	summaries := 0
	m.note(func() {
		m.largest, summaries = max(m.largest, tokens), len(m.summarized)
		if len(call.Tools) == 0 {
			m.summarized[last.Content]++
		}
	})
	if m.before != nil && len(call.Tools) > 0 {
		m.before(call, summaries)
	}
	reply, err := investigation.Next(investigation.Message{CallID: last.ToolCallID, Text: last.Content}, len(call.Tools) > 0)
	switch {
	case err != nil:
		m.t.Errorf("call %d: %v", call.Number, err)
	case reply.Tool != "":
		call.ToolCall(reply.CallID, call.ToolNames()[reply.Done%m.tools], reply.Arguments)
	default:
		call.Text(reply.Text)
	}
	call.Usage(tokens, 50)
}

func (m *investigator) note(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// agentTOML starts the model and the tools.
func (m *investigator) agentTOML(llmLines string) string {
	m.summarized, m.toolCalls = map[string]int{}, map[string]int{}
	tools := investigation.Tools()
	filter := `mcp_filter = ["` + strings.Join([]string{"*_0?", "*_1?", "*_2?", "*_3?"}[:m.tools/10], `", "`) + `"]`
	return modeltest.Start(m.t, m.reply).AgentTOML("sre", "turn_depth = 100", "retry_interrupted = true", filter) + llmLines +
		serverTOML(m.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // a body that is cut short is refused below
			if _, params, isCall := bytes.Cut(body, []byte(`"tools/call"`)); isCall {
				m.note(func() { m.toolCalls[string(params)]++ })
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			tools.ServeHTTP(w, r)
		}))
}

func (m *investigator) wantNothingRepeated(task *a2a.Task) {
	a2atest.WantAnswer(m.t, task, incident.Answer())
	m.note(func() {
		testkit.Same(m.t, len(m.toolCalls), incident.Rounds)
		for _, counts := range []map[string]int{m.toolCalls, m.summarized} {
			for request, count := range counts {
				if count > 1 {
					m.t.Errorf("%.300q was asked %d times", request, count)
				}
			}
		}
		m.t.Logf("%d refusals, %d summaries, at most %d tokens; usage %v", m.refusals, len(m.summarized), m.largest, task.Metadata["usage"])
	})
}

func TestHundredRoundsFinish(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		llmLines                           string
		window, tools, refusals, summaries int
		statesNumbers                      bool
	}{
		"in the window that is set":              {llmLines: "context_window = 128000", window: 128_000, tools: 40},
		"in a window that a refusal states":      {window: 16_000, tools: 10, statesNumbers: true, refusals: 1, summaries: 4},
		"in a window that nothing describes":     {window: 16_000, tools: 10, refusals: 2, summaries: 4},
		"in a window that the tools nearly fill": {window: 16_000, tools: 40, refusals: 2, summaries: 50},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := &investigator{t: t, window: c.window, tools: c.tools, statesNumbers: c.statesNumbers}
			g := start(t, m.agentTOML(c.llmLines))
			m.wantNothingRepeated(g.Send(t, a2atest.Text(incident.Question())))
			testkit.Same(t, strings.Contains(g.Server.FinalLogs(t), "choose fewer with mcp_filter"), c.summaries == 50)
			if known := c.statesNumbers || c.llmLines != ""; known && m.largest > c.window*82/100 {
				t.Errorf("a request of %d tokens left under a fifth of the window for the reply", m.largest)
			}
			if m.refusals > c.refusals || len(m.summarized) > c.summaries {
				t.Errorf("%d refusals and %d summaries, want at most %d and %d", m.refusals, len(m.summarized), c.refusals, c.summaries)
			}
		})
	}
}

func TestInvestigationSurvivesAKillAfterASummary(t *testing.T) {
	t.Parallel()
	summarized := make(chan struct{})
	var once sync.Once
	m := &investigator{t: t, window: 16_000, tools: 10, statesNumbers: true, before: func(call *modeltest.Call, summaries int) {
		if summaries > 0 {
			once.Do(func() {
				close(summarized)
				call.Wait(nil)
			})
		}
	}}
	config, args := m.agentTOML(""), onRedis(t)
	doomed, survivor := start(t, config, args...), start(t, config, args...)
	id := doomed.Start(t, a2atest.Text(incident.Question())).ID
	testkit.Receive(t, summarized)
	var refusals int
	m.note(func() { refusals = m.refusals })
	doomed.Server.Signal(syscall.SIGKILL)

	m.wantNothingRepeated(survivor.Await(t, id))
	testkit.Same(t, m.refusals, refusals) // the window that was learned is in the steps too
}
