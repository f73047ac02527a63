package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestQuickAgentTakesTheUsualVariables(t *testing.T) {
	t.Parallel()
	const base = "http://127.0.0.1:9/v1"
	for _, test := range []struct {
		env  map[string]string
		want LLM
	}{
		{nil, LLM{Provider: "demo"}},
		{map[string]string{"OPENAI_API_KEY": "{{ env.K }}\n", "OPENAI_BASE_URL": base}, LLM{Provider: "openai", APIKey: "{{ env.K }}", BaseURL: base}},
		{map[string]string{"OPENROUTER_API_KEY": "k"}, LLM{Provider: "openrouter", APIKey: "k"}},
		{map[string]string{"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": ""}, LLM{Provider: "anthropic", APIKey: "k"}},
		{map[string]string{"GOOGLE_API_KEY": "", "GEMINI_API_KEY": "k"}, LLM{Provider: "gemini", APIKey: "k"}},
		{map[string]string{"AWS_DEFAULT_REGION": "eu-west-1"}, LLM{Provider: "bedrock", Region: "eu-west-1"}},
		{nil, LLM{Provider: "ollama"}},
		{map[string]string{"OLLAMA_HOST": "gpu-box"}, LLM{Provider: "ollama", BaseURL: "http://gpu-box:11434"}},
		{map[string]string{"OLLAMA_HOST": ":8000"}, LLM{Provider: "ollama", BaseURL: "http://127.0.0.1:8000"}},
		{map[string]string{"OLLAMA_HOST": "https://example.com"}, LLM{Provider: "ollama", BaseURL: "https://example.com"}},
	} {
		test.want.Model = "m"
		got, err := QuickAgent(test.want.Provider, "m", envOf(test.env))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(&test.want, got.LLM); diff != "" || got.ID != test.want.Provider || got.TurnDepth != 5 {
			t.Errorf("%+v\n%s", got, diff)
		}
	}
}

func TestQuickAgentSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	env := envOf(map[string]string{"OPENAI_API_KEY": canary, "OPENAI_BASE_URL": canary})
	if _, err := QuickAgent("demo", "", env); err != nil {
		t.Errorf("demo needs nothing, but: %v", err)
	}
	for _, test := range []struct{ provider, model, problem string }{
		{"", "m", "--provider must be one of demo, openai"},
		{"openai", "", "needs --model"},
		{"openai", "m", "base_url from OPENAI_BASE_URL"},
		{"anthropic", "m", "needs ANTHROPIC_API_KEY"},
		{"bedrock", "m", "needs AWS_REGION"},
	} {
		_, err := QuickAgent(test.provider, test.model, env)
		wantProblem(t, err, test.problem)
	}
}
