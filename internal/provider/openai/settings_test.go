package openai_test

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
)

// either answers in the format of the request.
func either(body string) answer {
	if strings.Contains(body, `"input":[`) {
		return responds("ok")
	}
	return says("ok")
}

func TestChoosesTheAPIAndItsAddress(t *testing.T) {
	const azure = "https://r.openai.azure.com"
	for _, row := range []struct{ base, api, want, model string }{
		{"", "", "https://api.openai.com/v1/responses", "m"},
		{"", "chat", "https://api.openai.com/v1/chat/completions", "m"},
		{"https://eu.api.openai.com/v1/", "", "https://eu.api.openai.com/v1/responses", "m"},
		{"https://api.openai.com.example/v1", "", "https://api.openai.com.example/v1/chat/completions", "m"},
		{"http://127.0.0.1", "", "http://127.0.0.1/chat/completions", "m"},
		{"http://127.0.0.1/v1?a=b", "responses", "http://127.0.0.1/v1/responses?a=b", "m"},
		{azure, "", azure + "/openai/v1/responses", "m"},
		{azure + "/openai/v1?api-version=preview", "", azure + "/openai/v1/responses?api-version=preview", "m"},
		{azure + "/openai/deployments/d?api-version=2024-10-21", "", azure + "/openai/v1/responses", "d"},
		{azure + "/openai/deployments/d?api-version=2024-10-21", "chat", azure + "/openai/deployments/d/chat/completions?api-version=2024-10-21", "m"},
		{"https://r.cognitiveservices.azure.com/openai/v1", "", "https://r.cognitiveservices.azure.com/openai/v1/responses", "m"},
		{"https://r.services.ai.azure.com/models", "", "https://r.services.ai.azure.com/models/chat/completions", "m"},
	} {
		f := newFixture(t, config.LLM{Provider: "openai", Model: "m", BaseURL: row.base, API: row.api}, either)
		f.reply()
		same(t, "the address for "+row.base, f.last().URL.String(), row.want)
		f.wantSent(encode(row.model), "model")
	}
}

func TestRespellsChatParamsForResponses(t *testing.T) {
	function := object{"type": "function", "function": object{"name": "lookup"}}
	for _, row := range []struct {
		given     object
		key, want string
	}{
		{object{"max_tokens": 5}, "max_output_tokens", `5`},
		{object{"max_completion_tokens": 5}, "max_output_tokens", `5`},
		{object{"max_tokens": 5, "max_output_tokens": 6}, "max_output_tokens", `6`},
		{object{"reasoning_effort": "high", "reasoning": object{"summary": "auto"}}, "reasoning", `{"effort":"high","summary":"auto"}`},
		{object{"verbosity": "low", "response_format": object{"type": "json_object"}}, "text", `{"verbosity":"low","format":{"type":"json_object"}}`},
		{
			object{"response_format": object{"type": "json_schema", "json_schema": object{"name": "n", "schema": object{"type": "object"}}}},
			"text", `{"format":{"type":"json_schema","name":"n","schema":{"type":"object"}}}`,
		},
		{object{"tool_choice": "required"}, "tool_choice", `"required"`},
		{object{"tool_choice": function}, "tool_choice", `{"type":"function","name":"lookup"}`},
		{
			object{"tool_choice": object{"type": "allowed_tools", "allowed_tools": object{"mode": "auto", "tools": []any{function}}}},
			"tool_choice", `{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"lookup"}]}`,
		},
		{object{"stream_options": object{"include_usage": true}}, "stream_options", `null`},
		{object{"stream_options": object{"include_usage": true, "include_obfuscation": false}}, "stream_options", `{"include_obfuscation":false}`},
		{object{"store": true}, "store", `true`},
	} {
		f := atOpenAI(t, responds("ok"))
		f.cfg.MaxTokens, f.cfg.ReasoningEffort, f.cfg.AdditionalParams, f.request.Tools = 9, "low", row.given, []provider.Tool{lookup}
		f.reply()
		f.wantSent(row.want, row.key)
		fitsSDK(t, f.last())
	}
}

func TestRefusesParamsThatResponsesCannotTake(t *testing.T) {
	f := newFixture(t, config.LLM{Provider: "openai", Model: "m", AdditionalParams: object{"seed": 1}}, either)
	if err := f.load(); err == nil || !strings.Contains(err.Error(), `"seed"`) || !strings.Contains(err.Error(), `api = "chat"`) {
		t.Errorf("got %v", err)
	}
	f.cfg.API = "chat"
	f.reply()
	f.wantSent("1", "seed")

	for _, key := range []string{"input", "instructions", "previous_response_id", "background"} {
		f.cfg.API, f.cfg.AdditionalParams = "", object{key: "x"}
		if err := f.load(); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
