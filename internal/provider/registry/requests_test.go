package registry_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

var addTool = provider.Tool{Name: "add", Description: "Adds.", Schema: json.RawMessage(`{"type":"object","properties":{"x":{"type":"number","minimum":0}}}`)}

// The second request of a turn holds every setting, and all that the first reply wants back.
func TestSendsAWholeTurn(t *testing.T) {
	additional := map[string]object{
		"openai":     {"seed": 3, "reasoning_effort": "high", "parallel_tool_calls": true},
		"openrouter": {"reasoning": object{"exclude": false}},
		"ollama":     {"num_ctx": 32000, "keep_alive": "5m", "options": object{"top_k": 3}},
		"anthropic":  {"thinking": object{"type": "adaptive"}},
		"gemini":     {"generationConfig": object{"topK": 3}},
		"bedrock":    {"thinking": object{"type": "enabled", "budget_tokens": int64(1024)}},
	}
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) {
			x.think("Two sums.", "c2ln")
			x.text("Adding.")
			x.call("a", "add", `{"x":`, `1.5}`)
			x.call("b", "add", `{"x":[2]}`)
			x.end(complete)
		})
		f.cfg.MaxTokens, f.cfg.Temperature, f.cfg.ReasoningEffort, f.cfg.AdditionalParams = 100, new(0.0), "low", additional[name]
		f.request.System, f.request.Tools = "Be brief.", []provider.Tool{addTool}
		f.answerCalls(f.reply(), content.Result{Text: "3"}, content.Result{Text: "Not a number.", IsError: true})
		f.reply()
		want, err := os.ReadFile(filepath.Join("testdata", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		f.wantSent(string(want))
	})
}

func TestGivesClaudeAliasesForArgumentNamesThatItRefuses(t *testing.T) {
	const alias = "filter_id__c4babcd2"
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) {
			x.call("a", "find", `{"`+alias+`":7,"page.size":{"$top":1}}`)
			x.end(complete)
		})
		if name == "openrouter" {
			f.cfg.Model = "anthropic/claude-sonnet-4.5"
		}
		long := strings.Repeat("n", 65)
		f.request.Tools = []provider.Tool{addTool, {Name: "find", Schema: json.RawMessage(
			`{"type":"object","properties":{"filter[id]":{},"page.size":{},"` + long + `":{}},"required":["filter[id]","page.size"]}`)}}
		reply := f.reply()
		wantCalls(t, reply, `a find {"filter[id]":7,"page.size":{"$top":1}}`)
		f.answerCalls(reply, content.Result{Text: "found"})
		f.reply()
		// The alias stands in the properties, among the required, and in the call that is sent back.
		if sent := string(f.seen()[1].body); strings.Count(sent, alias) != 3 || strings.Contains(sent, "filter[id]") || strings.Contains(sent, long) {
			t.Errorf("sent %s", sent)
		}
		wantCalls(t, &provider.Reply{Message: f.request.Messages[1]}, describe(reply.Message.Calls)...)
	}, "openai", "ollama", "gemini")
}

func TestAddressesAndAuthenticates(t *testing.T) {
	want := map[string]struct{ uri, header, prefix string }{
		"openai":     {"/base/chat/completions", "Authorization", "Bearer " + apiKey},
		"openrouter": {"/base/chat/completions", "Authorization", "Bearer " + apiKey},
		"ollama":     {"/base/api/chat", "Content-Type", "application/json"},
		"anthropic":  {"/base/v1/messages", "X-Api-Key", apiKey},
		"gemini":     {"/base/v1beta/models/m:streamGenerateContent?alt=sse", "X-Goog-Api-Key", apiKey},
		"bedrock":    {"/base/model/m/converse-stream", "Authorization", "AWS4-HMAC-SHA256 Credential=AKIDLOCAL/"},
	}
	eachProvider(t, func(t *testing.T, name string) {
		for _, path := range []string{"/base", "/base/"} {
			f := serve(t, name, func(x *roundTrip) { x.answer("ok") })
			f.cfg.BaseURL += path
			f.reply()
			if got := f.seen()[0].request; got.RequestURI != want[name].uri || !strings.HasPrefix(got.Header.Get(want[name].header), want[name].prefix) {
				t.Errorf("got %s with %v", got.RequestURI, got.Header)
			}
		}
	})
}

func TestSendsThoughtsBackInTheirPlaces(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		redact func(*line)
		want   string
	}{
		"anthropic": {
			func(l *line) { anthropicSpeaker{l}.block(object{"type": "redacted_thinking", "data": "c2VhbGVk"}) },
			`[{"type":"thinking","thinking":"","signature":"one"},{"type":"tool_use","id":"a","name":"add","input":{"":1}},
			{"type":"redacted_thinking","data":"c2VhbGVk"},{"type":"tool_use","id":"b","name":"add","input":{}}]`,
		},
		"bedrock": {
			func(l *line) {
				bedrockSpeaker{l}.block(object{"reasoningContent": object{"redactedContent": "c2VhbGVk"}})
			},
			`[{"reasoningContent":{"reasoningText":{"text":"","signature":"one"}}},{"toolUse":{"toolUseId":"a","name":"add","input":{}}},
			{"reasoningContent":{"redactedContent":"c2VhbGVk"}},{"toolUse":{"toolUseId":"b","name":"add","input":{}}}]`,
		},
	} {
		f := serve(t, name, func(x *roundTrip) {
			x.think("", "one")
			x.text("\n")
			x.call("a", "add", `{"":1}`)
			row.redact(x.line)
			x.call("b", "add", `{}`)
			x.think("cut before its signature", "")
			x.end(atTokenLimit)
		})
		f.request.Tools = []provider.Tool{addTool}
		f.answerCalls(f.reply(), content.Result{Text: "1"}, content.Result{Text: "2"})
		f.reply()
		f.wantSent(row.want, "messages", 1, "content")
	}
}

// Only the APIs that serve Claude bind reasoning to what came before it.
func TestDropsReasoningThatTheModelNoLongerAccepts(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) {
			switch {
			case x.number == 1:
				x.think("First.", "c2ln")
				x.call("a", "add", `{}`)
				x.think("Second.", "c2ln")
				x.call("b", "add", `{}`)
				x.end(complete)
			case strings.Contains(string(x.body), "c2ln"):
				x.line.Header().Set("X-Should-Retry", "false")
				x.fail(http.StatusBadRequest, "Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
			default:
				x.answer("done")
			}
		})
		f.request.Tools = []provider.Tool{addTool}
		f.answerCalls(f.reply(), content.Result{Text: "1"}, content.Result{Text: "2"})
		before := encode(f.request.Messages)
		if got := f.reply().Message.Text; got != "done" || len(f.seen()) != 3 {
			t.Errorf("got %q after %d requests", got, len(f.seen()))
		}
		if encode(f.request.Messages) != before {
			t.Error("the request was modified")
		}
	}, "openai", "ollama", "gemini")
}

func TestSendsGeminiNoIDThatItDidNotGive(t *testing.T) {
	t.Parallel()
	f := chunks(t, "gemini",
		`{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"c2ln"},{"functionCall":{"name":"add"}}]},"finishReason":"STOP"}]}`)
	f.request.Tools = []provider.Tool{addTool}
	f.answerCalls(f.reply(), content.Result{Text: "3"})
	f.reply()
	f.wantSent(`[{"functionCall":{"name":"add","args":{}},"thoughtSignature":"c2ln"}]`, "contents", 1, "parts")
	f.wantSent(`[{"functionResponse":{"name":"add","response":{"output":"3"}}}]`, "contents", 2, "parts")
}

// Bedrock has the strictest rules: turns alternate, no text is blank, and tool blocks need tools.
func TestMendsATranscript(t *testing.T) {
	t.Parallel()
	f := serve(t, "bedrock", func(x *roundTrip) { x.answer("ok") })
	f.request.Messages = []content.Message{
		{Role: content.Assistant, Text: "Welcome."},
		{Role: content.User, Text: "one"},
		{Role: content.Assistant, Text: " "},
		{Role: content.User, Text: "two"},
		{Role: content.Assistant, Text: "Wait."},
		{Role: content.Assistant, Calls: []content.Call{{ID: "a", Name: "add", Arguments: []byte("{}")}}},
		{Role: content.ToolResults, Results: []content.Result{{CallID: "a", Name: "add"}}},
		{Role: content.User, Text: "three"},
		{Role: content.Assistant, Text: "Done."},
		{Role: content.User},
	}
	before := encode(f.request.Messages)
	f.reply()
	f.wantSent(`[
		{"role":"user","content":[{"text":"(empty)"}]},
		{"role":"assistant","content":[{"text":"Welcome."}]},
		{"role":"user","content":[{"text":"one\n\ntwo"}]},
		{"role":"assistant","content":[{"text":"Wait.\n\nCalled add with {}"}]},
		{"role":"user","content":[{"text":"Result of add: (empty)"},{"text":"three"}]},
		{"role":"assistant","content":[{"text":"Done."}]},
		{"role":"user","content":[{"text":"(empty)"}]}]`, "messages")
	if encode(f.request.Messages) != before {
		t.Error("the request was modified")
	}
}

func TestLeavesOutToolSettingsWhenThereAreNoTools(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"openai": "parallel_tool_calls", "anthropic": "tool_choice", "gemini": "toolConfig"} {
		f := serve(t, name, func(x *roundTrip) { x.answer("ok") })
		f.cfg.AdditionalParams = object{key: true}
		f.reply()
		f.wantSent("null", key)
		f.wantSent("null", "tools")
	}
}
