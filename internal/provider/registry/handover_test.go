package registry_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/registry"
)

func onStrictAPIs(t *testing.T, test func(t *testing.T, name string)) {
	eachProvider(t, test, "openai", "openrouter", "ollama")
}

// reasonsThenCalls is a model that thinks before each call, and answers when it has no tools.
func reasonsThenCalls(x *roundTrip, p *prompt) {
	if p.blocks[0].kind != "tool" {
		x.answer("done")
		return
	}
	x.think("Next.", p.signature())
	x.call(fmt.Sprint("own_", x.number), "add", `{}`)
	x.end(complete)
}

var (
	anyText   = rapid.SampledFrom([]string{"", " \n", "Text.", "Not UTF-8: \xff"})
	foreignID = rapid.SampledFrom([]string{"call_0", "call_1", "functions.add:0", "fc_1|call_2", "toolu_01A", strings.Repeat("x", 90)})
	// foreignOpaque is in the form that each API keeps, but from another model.
	foreignOpaque = rapid.SampledFrom([]string{"", `{"thoughts":[{"signature":"other"}]}`, `{"callId":"c","thoughtSignature":"b3RoZXI="}`})
)

// foreignStep is a prompt, an answer, or a round of calls by another model.
func foreignStep(t *rapid.T) []content.Message {
	message := content.Message{Role: rapid.SampledFrom([]content.Role{content.User, content.Assistant}).Draw(t, "role"), Text: anyText.Draw(t, "text")}
	if message.Role == content.User {
		return []content.Message{message}
	}
	message.Source, message.Opaque = "elsewhere", []byte(foreignOpaque.Draw(t, "opaque"))
	results := content.Message{Role: content.ToolResults}
	for _, id := range rapid.SliceOfNDistinct(foreignID, 0, 3, rapid.ID).Draw(t, "ids") {
		tool := rapid.SampledFrom([]string{"add", "withdrawn"}).Draw(t, "tool")
		message.Calls = append(message.Calls, content.Call{ID: id, Name: tool, Arguments: []byte(`{"x":1}`), Opaque: message.Opaque})
		results.Results = append(results.Results, content.Result{CallID: id, Name: tool, Text: anyText.Draw(t, "result"), IsError: id == "call_1"})
	}
	if len(message.Calls) == 0 {
		return []content.Message{message}
	}
	return []content.Message{message, results}
}

// Each transcript is accepted at the first try, and so is the model's own round after it.
func TestTakesOverAnyTranscript(t *testing.T) {
	t.Parallel()
	budget := object{"thinking": object{"type": "enabled", "budget_tokens": 1024}}
	for _, row := range []struct {
		api, model string
		additional object
	}{
		{"anthropic", currentModels["anthropic"], nil},
		{"anthropic", "claude-haiku-4-5", budget},
		{"bedrock", currentModels["bedrock"], nil},
		{"bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0", budget},
		{"bedrock", "us.meta.llama4-scout-17b-instruct-v1:0", nil},
		{"gemini", currentModels["gemini"], nil},
	} {
		t.Run(row.model, func(t *testing.T) {
			f := serveStrictly(t, row.api, row.model, reasonsThenCalls)
			f.cfg.AdditionalParams = row.additional
			model, err := registry.New(t.Context(), &f.cfg, f.options)
			if err != nil {
				t.Fatal(err)
			}
			// One memo serves unrelated transcripts, so a stale piece would be sent and refused.
			memo := &provider.Memo{}
			rapid.Check(t, func(r *rapid.T) {
				f.request = provider.Request{System: anyText.Draw(r, "system"), CacheKey: "agent", Memo: memo}
				for _, step := range rapid.SliceOfN(rapid.Custom(foreignStep), 0, 8).Draw(r, "steps") {
					f.request.Messages = append(f.request.Messages, step...)
				}
				if n := len(f.request.Messages); n == 0 || f.request.Messages[n-1].Role != content.ToolResults {
					f.request.Messages = append(f.request.Messages, content.Message{Role: content.User, Text: "Go on."})
				}
				for _, tools := range [][]provider.Tool{{addTool}, {addTool}, nil} {
					f.request.Tools = tools
					before := len(f.seen())
					reply, err := model.Stream(t.Context(), &f.request, func(string) error { return nil })
					if seen := f.seen()[before:]; err != nil || len(seen) != 1 {
						r.Fatalf("got %v after %d requests, the first being %s", err, len(seen), seen[0].body)
					}
					f.answerCalls(reply, content.Result{Text: "3"})
				}
			})
		})
	}
}

func TestRetellsCallsWhenNoToolsAreOffered(t *testing.T) {
	onStrictAPIs(t, func(t *testing.T, name string) {
		f := serveStrictly(t, name, currentModels[name], reasonsThenCalls)
		f.request.Tools = []provider.Tool{addTool}
		f.answerCalls(f.reply(), content.Result{Text: "No such node.", IsError: true})
		f.request.Tools, f.request.Messages = nil, append(f.request.Messages, content.Message{Role: content.User, Text: "Sum up."})
		f.reply()
		p, err := readPrompt(name, f.cfg.Model, f.seen()[1].body)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, b := range p.blocks {
			got = append(got, b.role+": "+b.text)
		}
		want := "user: hi|assistant: Called add with {}|user: Result of add: Tool returned an error: No such node.|user: Sum up."
		if strings.Join(got, "|") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestKeepsABudgetOfThinkingInATurnThatClaudeBegan(t *testing.T) {
	onClaude(t, func(t *testing.T, name string) {
		f := serveStrictly(t, name, "claude-haiku-4-5", func(x *roundTrip, p *prompt) {
			if p.thinking != "enabled" {
				t.Errorf("request %d has thinking %v", x.number, p.thinking)
			}
			// Without interleaving, only a turn's first reply has reasoning.
			if x.number == 1 {
				x.think("First.", p.signature())
			}
			x.call(fmt.Sprint("own_", x.number), "add", `{}`)
			x.end(complete)
		})
		f.cfg.AdditionalParams = object{"thinking": object{"type": "enabled", "budget_tokens": 1024}}
		f.request.Tools = []provider.Tool{addTool}
		f.run(3, "3")
	})
}

func TestAnswersWithoutReasoningThatHasGoneStale(t *testing.T) {
	onStrictAPIs(t, func(t *testing.T, name string) {
		f := serveStrictly(t, name, currentModels[name], reasonsThenCalls)
		f.request.Tools = []provider.Tool{addTool}
		f.answerCalls(f.reply(), content.Result{Text: "3"})
		// Claude's signature is bound to what precedes it. Gemini's has to be spoiled.
		f.request.Messages[0].Text = "A summary of what went before."
		call := &f.request.Messages[1].Calls[0]
		call.Opaque = bytes.Replace(call.Opaque, []byte("Z2VtaW5p"), []byte("c3RhbGU="), 1)
		f.request.Memo = &provider.Memo{}
		if reply := f.reply(); !reply.DroppedOpaque || len(reply.Message.Calls) != 1 || len(f.seen()) != 3 {
			t.Errorf("got %+v after %d requests", reply, len(f.seen()))
		}
	})
}

func TestSendsOldGeminiNoStandInSignature(t *testing.T) {
	t.Parallel()
	f := serve(t, "gemini", func(x *roundTrip) { x.call("", "add", `{"x":12345678901234567891}`); x.end(complete) })
	f.cfg.Model, f.request.Tools = "models/gemini-2.5-flash", []provider.Tool{addTool}
	f.answerCalls(f.reply(), content.Result{Text: "3"})
	f.reply()
	const call = `[{"functionCall":{"name":"add","args":{"x":12345678901234567891}}}]`
	if last := f.seen()[1]; !bytes.Contains(last.body, []byte(call)) || !strings.HasPrefix(last.request.URL.Path, "/v1beta/models/gemini-2.5-flash:") {
		t.Errorf("sent %s to %s", last.body, last.request.URL)
	}
}

func (f *fixture) failed() *content.Failure {
	f.t.Helper()
	reply, err := f.stream(f.t.Context())
	failure, ok := errors.AsType[*content.Failure](err)
	if !ok {
		f.t.Fatalf("got %+v and %v, not a failure", reply, err)
	}
	return failure
}

func TestCountsCachedTokensAndThoseOfARefusedReply(t *testing.T) {
	onStrictAPIs(t, func(t *testing.T, name string) {
		want := content.Usage{Input: 11, CachedInput: 3, CacheWrite: 2, Output: 7}
		if name == "gemini" {
			want.CacheWrite = 0
		}
		if got := serve(t, name, func(x *roundTrip) { x.answer("ok") }).reply().Usage; got != want {
			t.Errorf("an answer used %+v, want %+v", got, want)
		}
		if got := serve(t, name, func(x *roundTrip) { x.end(filtered) }).failed(); got.Usage != want || got.Kind != content.Filtered {
			t.Errorf("a refusal of kind %q used %+v, want %+v", got.Kind, got.Usage, want)
		}
	})
}

func TestCountsTheInputOfAReplyThatBrokeOff(t *testing.T) {
	t.Parallel()
	got := serve(t, "anthropic", func(x *roundTrip) { x.text("half"); x.overloaded() }).failed()
	if want := (content.Usage{Input: 11, CachedInput: 3, CacheWrite: 2, Output: 1}); got.Usage != want {
		t.Errorf("used %+v, want %+v", got.Usage, want)
	}
}

// A caller falls back from a model that is unavailable or denied, and blames the prompt for the rest.
func TestGivesTheMakersFailuresTheirKinds(t *testing.T) {
	t.Parallel()
	refuses := func(message string) func(*roundTrip) {
		return func(x *roundTrip) { x.fail(http.StatusBadRequest, message) }
	}
	stops := func(reason string) func(*roundTrip) {
		return func(x *roundTrip) {
			switch s := x.speaker.(type) {
			case anthropicSpeaker:
				s.send("message_delta", object{"delta": object{"stop_reason": reason}})
				s.send("message_stop", object{})
			case bedrockSpeaker:
				s.send("messageStop", object{"stopReason": reason})
			case *geminiSpeaker:
				s.data(object{"candidates": []object{{"finishReason": reason}}})
			}
		}
	}
	fails := func(status int, name, body string) func(*roundTrip) {
		return func(x *roundTrip) {
			x.line.Header().Set("X-Amzn-Errortype", name)
			http.Error(x.line, body, status)
		}
	}
	for i, row := range []struct {
		api    string
		script func(*roundTrip)
		want   content.Kind
	}{
		{"anthropic", refuses("You have reached your specified workspace API usage limits."), content.Denied},
		{"anthropic", refuses("This organization has been disabled."), content.Denied},
		{"anthropic", refuses("Your credit balance is too low to access the Anthropic API."), content.Denied},
		{"anthropic", refuses("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"), content.Overflow},
		{"anthropic", refuses("Output blocked by content filtering policy"), content.Filtered},
		{"anthropic", refuses("tools.0.input_schema: JSON schema is invalid"), content.Rejected},
		{"anthropic", stops("model_context_window_exceeded"), content.Overflow},
		{"bedrock", refuses("The provided model identifier is invalid."), content.Denied},
		{"bedrock", refuses("Invocation of model ID m with on-demand throughput isn’t supported."), content.Denied},
		{"bedrock", refuses("Operation not allowed"), content.Denied},
		{"bedrock", refuses("Access to Anthropic models is not allowed from unsupported countries, regions, or territories."), content.Denied},
		{"bedrock", refuses("Input Tokens Exceeded: Number of input tokens exceeds maximum length."), content.Overflow},
		{"bedrock", refuses("too many total text bytes: 9000001 > 9000000"), content.Overflow},
		{"bedrock", fails(400, "ServiceQuotaExceededException", `{"message":"Your request exceeds the quota."}`), content.Unavailable},
		{"bedrock", fails(429, "ThrottlingException", `{"message":"Too many tokens, please wait before trying again."}`), content.Unavailable},
		{"bedrock", stops("model_context_window_exceeded"), content.Overflow},
		{"bedrock", stops("guardrail_intervened"), content.Filtered},
		{"gemini", fails(400, "", `{"error":{"code":400,"message":"Please enable billing.","status":"FAILED_PRECONDITION"}}`), content.Denied},
		{"gemini", fails(499, "", `{"error":{"code":499,"status":"CANCELLED"}}`), content.Unavailable},
		{"gemini", refuses("GenerateContentRequest.model: unexpected model name format"), content.Denied},
		{"gemini", stops("PUP_LIMITED_DISABLED"), content.Denied},
		{"gemini", stops("RECITATION"), content.Filtered},
		{"gemini", stops("OTHER"), content.Unavailable},
	} {
		if got := serve(t, row.api, row.script).failed(); got.Kind != row.want {
			t.Errorf("row %d, %s: %q is of kind %q, want %q", i, row.api, got, got.Kind, row.want)
		}
	}
}

func TestDropsReasoningOnEachWordingOfItsRefusal(t *testing.T) {
	t.Parallel()
	for message, name := range map[string]string{
		"messages.1.content.0: Invalid `data` in `redacted_thinking` block":                           "anthropic",
		"`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified": "bedrock",
		"Thought signature is not valid.":                                                             "gemini",
	} {
		f := serve(t, name, func(x *roundTrip) {
			if bytes.Contains(x.body, []byte(`ignature":"c2ln`)) || bytes.Contains(x.body, []byte(`ignature":"YzJsbg`)) {
				x.fail(http.StatusBadRequest, message)
				return
			}
			x.think("First.", "c2ln")
			x.call("a", "add", `{}`)
			x.end(complete)
		})
		f.request.Tools = []provider.Tool{addTool}
		f.answerCalls(f.reply(), content.Result{Text: "3"})
		if reply := f.reply(); !reply.DroppedOpaque {
			t.Errorf("%s: got %+v", message, reply)
		}
	}
}
