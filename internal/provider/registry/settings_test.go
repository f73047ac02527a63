package registry_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/registry"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestRefusesSettingsThatItCannotHonour(t *testing.T) {
	t.Parallel()
	for want, cfg := range map[string]config.LLM{
		"unknown provider": {Provider: "other"},
		`"stream"`:         {Provider: "openai", AdditionalParams: object{"stream": false}},
		`"n"`:              {Provider: "openrouter", AdditionalParams: object{"n": 2}},
		`"messages"`:       {Provider: "ollama", AdditionalParams: object{"messages": []any{}}},
		`"tools"`:          {Provider: "anthropic", AdditionalParams: object{"tools": []any{}}},
		`"minimal"`:        {Provider: "anthropic", ReasoningEffort: "minimal"},
		"query":            {Provider: "anthropic", BaseURL: "http://127.0.0.1/?a=b"},
		`"candidateCount"`: {Provider: "gemini", APIKey: apiKey, AdditionalParams: object{"generationConfig": object{"candidateCount": 2}}},
		"api_key":          {Provider: "gemini"},
		"reasoning_effort": {Provider: "bedrock", ReasoningEffort: "none"},
		"missing-profile":  {Provider: "bedrock", Profile: "missing-profile"},
	} {
		if _, err := registry.New(t.Context(), &cfg, registry.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", cfg.Provider, err, want)
		}
	}
}

func TestNewSendsNothing(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(*roundTrip) {})
		if _, err := registry.New(t.Context(), &f.cfg, f.options); err != nil || len(f.seen()) > 0 {
			t.Errorf("got %v after %d requests", err, len(f.seen()))
		}
	})
}

func TestGivesAnthropicATokenLimitAndAVersion(t *testing.T) {
	t.Parallel()
	for model, want := range map[string]string{"claude-sonnet-4-5": "64000", "claude-3-haiku": "4096", "claude-opus-5": "32000", "other": "8192"} {
		f := serve(t, "anthropic", func(x *roundTrip) { x.answer("ok") })
		f.cfg.Model = model
		f.reply()
		f.wantSent(want, "max_tokens")
		if got := f.seen()[0].request.Header.Get("Anthropic-Version"); got != "2023-06-01" {
			t.Errorf("the version is %q", got)
		}
	}
}

func TestGivesGeminiOneThinkingSettingThatItsModelTakes(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		model, effort string
		additional    object
		want          string
	}{
		{"gemini-2.5-flash", "medium", nil, `{"thinkingBudget":8192}`},
		{"gemini-2.5-flash", "none", nil, `{"thinkingBudget":0}`},
		{"gemini-3-flash", "medium", object{"includeThoughts": true}, `{"thinkingLevel":"MEDIUM","includeThoughts":true}`},
		{"gemini-3-flash", "medium", object{"thinkingBudget": 200}, `{"thinkingBudget":200}`},
		{"gemini-3-flash", "none", object{"thinkingLevel": "LOW"}, `{"thinkingLevel":"LOW"}`},
	} {
		f := serve(t, "gemini", func(x *roundTrip) { x.answer("ok") })
		f.cfg.Model, f.cfg.ReasoningEffort = row.model, row.effort
		f.cfg.AdditionalParams = object{"generationConfig": object{"thinkingConfig": row.additional}}
		f.reply()
		f.wantSent(row.want, "generationConfig", "thinkingConfig")
	}
}

func TestIgnoresTheEnvironmentOfOtherPrograms(t *testing.T) {
	elsewhere := serve(t, "openai", func(*roundTrip) { t.Error("a request followed the environment") })
	for _, name := range []string{"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "AWS_ENDPOINT_URL"} {
		t.Setenv(name, elsewhere.cfg.BaseURL)
	}
	for _, name := range []string{
		"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
		"GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_GENAI_API_VERSION",
	} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
	t.Setenv("AWS_MAX_ATTEMPTS", "5")
	for name := range speakers {
		f := serve(t, name, func(x *roundTrip) { x.fail(500, "Down") })
		f.wantFailure(apicall.Unavailable, attempts)
		if request := f.seen()[0].request; strings.Contains(request.RequestURI+encode(request.Header), "ambient") {
			t.Errorf("%s sent %s with %v", name, request.RequestURI, request.Header)
		}
	}
}

func TestBedrockUsesItsProfileAndItsOwnEndpointVariable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	testkit.WriteFile(t, file, "[work]\naws_access_key_id = AKIDWORK\naws_secret_access_key = s\n")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	f := serve(t, "bedrock", func(x *roundTrip) { x.answer("ok") })
	t.Setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", f.cfg.BaseURL)
	f.cfg.BaseURL, f.cfg.Profile = "", "work"
	f.reply()
	if got := f.seen()[0].request.Header.Get("Authorization"); !strings.Contains(got, "AKIDWORK/") || !strings.Contains(got, "/eu-west-1/bedrock/") {
		t.Errorf("signed as %q", got)
	}
}

func TestBedrockWithoutCredentialsFailsAsUnauthorized(t *testing.T) {
	if os.Getenv("AWS_EC2_METADATA_DISABLED") != "true" {
		t.Fatal("the chain would ask the metadata service")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	serve(t, "bedrock", func(*roundTrip) {}).wantFailure(apicall.Unauthorized, 0)
}
