package window_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func fallbackTOML(model *modeltest.Server) string {
	return fmt.Sprintf("\n[[agent.fallback]]\nprovider = \"openai\"\nmodel = \"spare\"\napi_key = %q\nbase_url = %q\n", modeltest.APIKey, model.URL)
}

func saying(text string) modeltest.Script { return func(call *modeltest.Call) { call.Text(text) } }

func TestThousandTurnsOutlastAnOutage(t *testing.T) {
	t.Parallel()
	const callers, turnsEach = 8, 125
	for name, fail := range map[string]modeltest.Script{
		"down":         (*modeltest.Call).Cut,
		"rate limited": func(call *modeltest.Call) { call.Fail(http.StatusTooManyRequests, "slow down") },
		"hanging":      func(call *modeltest.Call) { call.Wait(nil) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var recovered atomic.Bool
			first := modeltest.Start(t, func(call *modeltest.Call) {
				if !recovered.Load() {
					fail(call)
					return
				}
				call.Text("first")
			})
			g := start(t, first.AgentTOML("sre")+fallbackTOML(modeltest.Start(t, saying("spare"))), "--first-chunk-timeout-secs", "3")
			var turns sync.WaitGroup
			for range callers {
				turns.Go(func() {
					for range turnsEach {
						task, refusal := g.TrySend(t, a2atest.Waiting(a2atest.Text("hello")))
						if refusal != nil || a2atest.ArtifactText(task, "final") != "spare" {
							t.Errorf("got %+v, %v", task, refusal)
							return
						}
					}
				})
			}
			turns.Wait()
			if first.Count() > 5*callers {
				t.Errorf("the model that is %s got %d calls", name, first.Count())
			}
			recovered.Store(true)
			testkit.Eventually(t, "traffic returns", func() bool { return g.answer(t, "", "hello") == "first" })
			testkit.Same(t, g.answer(t, "", "hello"), "first")
		})
	}
}

// claudeThinksOnce reasons and calls the tool "logs", and from then on is overloaded.
func claudeThinksOnce() http.Handler {
	var called atomic.Bool
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if called.Swap(true) {
			http.Error(w, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, 529)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range [][2]string{
			{"message_start", `"message":{"usage":{"input_tokens":1000,"cache_read_input_tokens":7000,"cache_creation_input_tokens":2000}}`},
			{"content_block_start", `"index":0,"content_block":{"type":"thinking","thinking":""}`},
			{"content_block_delta", `"index":0,"delta":{"type":"thinking_delta","thinking":"private thought"}`},
			{"content_block_delta", `"index":0,"delta":{"type":"signature_delta","signature":"private signature"}`},
			{"content_block_stop", `"index":0`},
			{"content_block_start", `"index":1,"content_block":{"type":"tool_use","id":"toolu_1","name":"logs","input":{}}`},
			{"content_block_stop", `"index":1`},
			{"message_delta", `"delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":100}`},
			{"message_stop", `"index":0`},
		} {
			fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q,%s}\n\n", event[0], event[1])
		}
	})
}

func TestAnotherProviderTakesOverInMidTask(t *testing.T) {
	t.Parallel()
	spare := modeltest.Start(t, func(call *modeltest.Call) {
		call.Text(call.ToolResults()...)
		call.Usage(3000, 200)
	})
	g := start(t, fmt.Sprintf(`[agent]
name = "sre"
system_prompt = "Be brief."
[agent.llm]
provider = "anthropic"
model = "claude-sonnet-5"
api_key = %q
base_url = %q
context_window = 200000
price = { input = 3, cached_input = 0.3, cache_write = 3.75, output = 15 }
`, modeltest.APIKey, serve(t, claudeThinksOnce()))+fallbackTOML(spare)+"context_window = 8000\nprice = { input = 1, output = 5 }\n"+
		textsTOML(t, map[string]string{"logs": filler(40_000) + needle}), "--metrics-addr", "127.0.0.1:0")

	task := g.Send(t, a2atest.Text("Why did it fail?"))
	testkit.Contains(t, a2atest.ArtifactText(task, "final"), "[scratchpad: output saved to 'logs_0_1'", needle)
	request := string(spare.Await(t, 1).Body)
	testkit.Lacks(t, request, "private")
	if len(request) > 16_000 {
		t.Errorf("a window of 8,000 tokens was sent %d bytes", len(request))
	}

	testkit.Same(t, task.Metadata["usage"], any(object{
		"input_tokens": 13000.0, "cached_input_tokens": 7000.0, "output_tokens": 300.0, "usd": 0.0181,
		"models": object{
			"claude-sonnet-5": object{"input_tokens": 10000.0, "cached_input_tokens": 7000.0, "output_tokens": 100.0, "usd": 0.0141},
			"spare":           object{"input_tokens": 3000.0, "cached_input_tokens": 0.0, "output_tokens": 200.0, "usd": 0.004},
		},
	}))
	testkit.Contains(t, g.metrics(t),
		`aura_model_tokens_total{agent="sre",kind="cached_input",model="claude-sonnet-5"} 7000`,
		`aura_model_tokens_total{agent="sre",kind="cache_write",model="claude-sonnet-5"} 2000`,
		`aura_model_tokens_total{agent="sre",kind="output",model="spare"} 200`,
		`aura_model_cost_usd_total{agent="sre",model="claude-sonnet-5"} 0.0141`)
	testkit.Contains(t, g.Server.FinalLogs(t), "model=spare input_tokens=13000 cached_input_tokens=7000 output_tokens=300", "usd=0.018")
}

func TestStreamThatIsCutAfterText(t *testing.T) {
	t.Parallel()
	config := modeltest.Start(t, func(call *modeltest.Call) {
		call.Text("Half of")
		call.Cut()
	}).AgentTOML("sre") + fallbackTOML(modeltest.Start(t, saying("The whole.")))

	stream := start(t, config).Stream(t, a2atest.Text("hello"))
	stream.Rest(t)
	testkit.Same(t, stream.State, a2a.TaskStateCompleted)
	testkit.Same(t, stream.Texts["response"], "The whole.")

	g := start(t, config)
	streamed := g.chat(t, true, "hello")     // which cannot take text back
	testkit.Contains(t, streamed, "cut off") // as the last event or, if the text was not sent yet, as a plain error
	testkit.Lacks(t, streamed, "whole")
	testkit.Contains(t, g.chat(t, true, "hello"), "The whole.")
}

func TestRetryableTaskRunsAgainUnlessAToolRan(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if down.Load() && (strings.HasSuffix(call.Prompt(), "early") || len(call.ToolResults()) > 0) {
			call.Fail(http.StatusServiceUnavailable, "down")
			return
		}
		if call.Prompt() != call.Messages[1].Content {
			t.Errorf("the failed attempt is in the history: %q", call.Transcript())
		}
		mcptest.FollowPrompt(call)
	})
	g := start(t, model.AgentTOML("sre")+textsTOML(t, map[string]string{"pods": "three"}))
	early, late := a2atest.TextIn("a", "pods early"), a2atest.TextIn("b", "pods late")
	down.Store(true)
	for _, message := range []*a2a.Message{early, late} {
		testkit.Same(t, g.Send(t, message).Metadata["retryable"], true)
	}
	down.Store(false)
	again := g.Send(t, early)
	a2atest.WantAnswer(t, again, "three")
	testkit.Same(t, g.Send(t, early).ID, again.ID)
	a2atest.WantState(t, g.Send(t, late), a2a.TaskStateFailed)
}
