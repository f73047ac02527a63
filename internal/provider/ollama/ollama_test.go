package ollama_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/ollama"
	"github.com/aura-gateway/aura/internal/testkit"
)

type object = map[string]any

// call makes one call, and returns the body that it sent and its reply.
func call(t *testing.T, cfg config.LLM) (sent object, reply *provider.Reply) {
	t.Helper()
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		fmt.Fprintln(w, `{"message":{"content":"ok"},"done":true,"prompt_eval_count":90,"prompt_eval_cached_count":60,"eval_count":2}`)
	}))
	defer server.Close()
	cfg.BaseURL = server.URL
	api := testkit.Must(ollama.New(&cfg, apicall.Client{HTTP: server.Client()}))(t)
	request := &provider.Request{Messages: []content.Message{{Role: content.User, Text: "hi"}}}
	reply = testkit.Must(apicall.NewModel(api, &cfg, apicall.Options{}).Stream(t.Context(), request, func(string) error { return nil }))(t)
	if err := json.Unmarshal(<-bodies, &sent); err != nil {
		t.Fatal(err)
	}
	return sent, reply
}

func TestSetsTheWindowAndForbidsDroppingThePrompt(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		cfg     config.LLM
		options object
		drops   bool
	}{
		"unset":      {options: object{}},
		"set":        {cfg: config.LLM{ContextWindow: 8192}, options: object{"num_ctx": 8192.0}},
		"overridden": {cfg: config.LLM{ContextWindow: 8192, AdditionalParams: object{"num_ctx": 9000}}, options: object{"num_ctx": 9000.0}},
		"overridden in options": {
			cfg: config.LLM{ContextWindow: 8192, AdditionalParams: object{"options": object{"num_ctx": 9000}}}, options: object{"num_ctx": 9000.0},
		},
		"dropping allowed": {cfg: config.LLM{AdditionalParams: object{"truncate": true, "shift": true}}, options: object{}, drops: true},
	} {
		sent, _ := call(t, row.cfg)
		if diff := cmp.Diff([]any{row.options, row.drops, row.drops}, []any{sent["options"], sent["truncate"], sent["shift"]}); diff != "" {
			t.Errorf("%s: options, truncate and shift (-want +got):\n%s", name, diff)
		}
	}
}

func TestSendsOnlyThinkValuesThatOllamaTakes(t *testing.T) {
	t.Parallel()
	for effort, want := range (object{
		"": nil, "none": false, "minimal": "low", "low": "low", "medium": "medium", "high": "high", "xhigh": "max", "max": "max",
	}) {
		if sent, _ := call(t, config.LLM{ReasoningEffort: effort}); sent["think"] != want {
			t.Errorf("%q is sent as %v, want %v", effort, sent["think"], want)
		}
	}
}

func TestCountsCachedInput(t *testing.T) {
	t.Parallel()
	want := content.Usage{Input: 90, CachedInput: 60, Output: 2}
	if _, reply := call(t, config.LLM{}); reply.Usage != want {
		t.Errorf("got %+v, want %+v", reply.Usage, want)
	}
}
