package registry_test

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// chunks serves an OpenAI-compatible stream, given as the text of each event.
func chunks(t *testing.T, name string, events ...string) *fixture {
	return serve(t, name, func(x *roundTrip) { x.line.event("data: " + strings.Join(events, "\n\ndata: ") + "\n\n") })
}

func callChunk(call string) string { return `{"choices":[{"delta":{"tool_calls":[` + call + `]}}]}` }

const (
	textChunk = `{"choices":[{"delta":{"content":"hi"}}]}`
	stopChunk = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
)

func TestSortsCallDeltasOfCompatibleServers(t *testing.T) {
	t.Parallel()
	for what, deltas := range map[string][]string{
		"all at index 0": {
			`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}}`, `{"index":0,"function":{"arguments":"1}"}}`,
			`{"index":0,"id":"b","function":{"name":"f","arguments":"{\"x\":"}}`, `{"index":0,"function":{"arguments":"2}"}}`,
		},
		"no index": {
			`{"id":"a","function":{"name":"f","arguments":"{\"x\":"}}`, `{"function":{"arguments":"1}"}}`,
			`{"id":"b","function":{"name":"f"}}`, `{"id":null,"function":{"name":null,"arguments":"{\"x\":2}"}}`,
		},
		"interleaved by index": {
			`{"index":0,"id":"a","function":{"name":"f"}},{"index":1,"id":"b","function":{"name":"f"}}`,
			`{"index":1,"function":{"arguments":"{\"x\":2}"}}`, `{"index":0,"function":{"arguments":"{\"x\":1}"}}`,
		},
		"interleaved by id": {
			`{"index":0,"id":"a","function":{"name":"f"}},{"index":0,"id":"b","function":{"name":"f","arguments":"{\"x\":2}"}}`,
			`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}}`, `{"index":0,"function":{"arguments":"1}"}}`,
		},
		"arguments as an object": {
			`{"index":0,"id":"a","function":{"name":"f","arguments":{"x":1}}},{"index":1,"id":"b","function":{"name":"f","arguments":{"x":2}}}`,
		},
	} {
		t.Run(what, func(t *testing.T) {
			var events []string
			for _, delta := range deltas {
				events = append(events, callChunk(delta))
			}
			wantCalls(t, chunks(t, "openai", append(events, stopChunk, "[DONE]")...).reply(), `a f {"x":1}`, `b f {"x":2}`)
		})
	}
}

func TestAppliesTheDeltaOfTheFinishingChunk(t *testing.T) {
	t.Parallel()
	start := callChunk(`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}}`)
	last := `{"choices":[{"finish_reason":"tool_calls","delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"1}"}}]}}]}`
	wantCalls(t, chunks(t, "openai", start, last, "[DONE]").reply(), `a f {"x":1}`)
	wantCalls(t, chunks(t, "openai", start, stopChunk, "[DONE]").reply(), `a f {} malformed`)
}

func TestReadsPastChunksWithNoDelta(t *testing.T) {
	t.Parallel()
	reply := chunks(t, "openai",
		`{"choices":[],"prompt_filter_results":[{}]}`, `{"choices":[{"delta":{"role":"assistant","content":null,"refusal":""}}]}`,
		`{"choices":[{"delta":{"content":"hi"},"finish_reason":""}]}`, stopChunk, `{"choices":[{"content_filter_results":{}}]}`,
		`{"choices":null,"usage":{"prompt_tokens":3,"completion_tokens":4,"prompt_tokens_details":null}}`, "[DONE]").reply()
	if reply.Message.Text != "hi" || reply.Usage.Input != 3 || reply.Usage.Output != 4 {
		t.Errorf("got %+v", reply)
	}
}

func TestReadsContentThatComesAsAList(t *testing.T) {
	t.Parallel()
	content := func(value string) string { return `{"choices":[{"delta":{"content":` + value + `}}]}` }
	reply := chunks(t, "openai",
		content(`[{"type":"thinking","thinking":[{"type":"text","text":"private"}]},{"text":"one ","type":"text"}]`), content(`"two"`), "[DONE]").reply()
	if reply.Message.Text != "one two" {
		t.Errorf("got %q", reply.Message.Text)
	}
}

func TestCountsReasoningThatIsOnlyInTheTotal(t *testing.T) {
	t.Parallel()
	reply := chunks(t, "openai", textChunk, stopChunk, `{"usage":{"total_tokens":57,"prompt_tokens":3,"completion_tokens":4}}`, "[DONE]").reply()
	if reply.Usage.Input != 3 || reply.Usage.Output != 54 {
		t.Errorf("got %+v", reply.Usage)
	}
}

func TestTakesEitherMarkOfTheEnd(t *testing.T) {
	t.Parallel()
	const text = `{"choices":[{"delta":{"content":"hi"}}]}`
	for _, f := range []*fixture{
		chunks(t, "openai", text, stopChunk),
		serve(t, "openai", func(x *roundTrip) { x.line.event("data: " + text + "\n\ndata: [DONE]") }),
	} {
		if got := f.reply().Message.Text; got != "hi" {
			t.Errorf("got %q", got)
		}
	}
}

// Builds of llama.cpp from 2025 report a failure in a field of their own, and then end as usual.
func TestErrorFieldBeforeTheEndIsAFailure(t *testing.T) {
	t.Parallel()
	const failure = `error: {"code":400,"message":"the request exceeds the available context size"}` + "\n\ndata: [DONE]\n\n"
	for _, before := range []string{"", `data: {"choices":[{"delta":{"content":"hi"}}]}` + "\n\n"} {
		serve(t, "openai", func(x *roundTrip) { x.line.event(before + failure) }).wantFailure(apicall.Overflow, 1)
	}
}

func TestReplacesBytesThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	if got := chunks(t, "openai", "{\"choices\":[{\"delta\":{\"content\":\"a\xffb\"}}]}", "[DONE]").reply().Message.Text; got != "a\uFFFDb" {
		t.Errorf("got %q", got)
	}
}

func TestSendsThoughtSignaturesBackOnTheirCalls(t *testing.T) {
	t.Parallel()
	const signed = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	for what, deltas := range map[string]string{
		"with the call":     `{"index":0,"id":"a","function":{"name":"f","arguments":"{}"},` + signed + `}`,
		"in its own delta":  `{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}},{"index":0,` + signed + `}`,
		"under a new index": `{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}},{"index":1,` + signed + `}`,
	} {
		t.Run(what, func(t *testing.T) {
			f := chunks(t, "openai", callChunk(deltas), stopChunk, "[DONE]")
			f.answerCalls(f.reply(), content.Result{Text: "ok"})
			f.reply()
			f.wantSent(`{"role":"assistant","content":null,"tool_calls":[{"type":"function","id":"a","function":{"name":"f","arguments":"{}"},`+signed+`}]}`, "messages", 1)
		})
	}
}

func TestSendsReasoningDetailsBackInOrder(t *testing.T) {
	t.Parallel()
	details := func(list string) string { return `{"choices":[{"delta":{"reasoning_details":[` + list + `]}}]}` }
	f := chunks(t, "openrouter",
		details(`{"type":"reasoning.summary","summary":"a","index":0}`), details(`{"type":"reasoning.summary","summary":"b","index":0}`),
		details(`{"type":"reasoning.encrypted","data":"x","index":0},{"type":"reasoning.encrypted","data":"y","index":0}`),
		callChunk(`{"index":0,"id":"a","function":{"name":"f"}}`), "[DONE]")
	f.answerCalls(f.reply(), content.Result{Text: "ok"})
	f.reply()
	f.wantSent(`[{"type":"reasoning.summary","summary":"ab","index":0},
		{"type":"reasoning.encrypted","data":"x","index":0},{"type":"reasoning.encrypted","data":"y","index":0}]`, "messages", 1, "reasoning_details")
}

func TestNamesTheTokenLimitAsTheModelNeeds(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		model             string
		additional        object
		older, completion string
	}{
		{"llama3", nil, "9", "null"},
		{"gpt-5-mini", nil, "null", "9"},
		{"o3", nil, "null", "9"},
		{"llama3", object{"max_completion_tokens": 5}, "null", "5"},
	} {
		f := chunks(t, "openai", textChunk, "[DONE]")
		f.cfg.Model, f.cfg.MaxTokens, f.cfg.AdditionalParams = row.model, 9, row.additional
		f.reply()
		f.wantSent(row.older, "max_tokens")
		f.wantSent(row.completion, "max_completion_tokens")
	}
}

func TestKeepsThePathAndQueryOfABaseURL(t *testing.T) {
	t.Parallel()
	f := chunks(t, "openai", textChunk, "[DONE]")
	f.cfg.BaseURL += "/openai/deployments/d?api-version=1"
	f.reply()
	if got := f.seen()[0].request.RequestURI; got != "/openai/deployments/d/chat/completions?api-version=1" {
		t.Errorf("got %s", got)
	}
}

func TestGivesAzureDeploymentsTheirKeyHeader(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{"/openai/deployments/d": apiKey, "/v1": ""} {
		f := chunks(t, "openai", textChunk, "[DONE]")
		f.cfg.BaseURL += path
		f.reply()
		if got := f.seen()[0].request.Header.Get("Api-Key"); got != want {
			t.Errorf("%s: Api-Key is %q", path, got)
		}
	}
}
