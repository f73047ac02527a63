package registry_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

func wantInBody(t *testing.T, f *fixture, parts ...string) {
	t.Helper()
	body := string(f.seen()[len(f.seen())-1].body)
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("the request lacks %s: %s", part, body)
		}
	}
}

func TestSendsACallersSettingsAndDemandForACall(t *testing.T) {
	chat := []string{`"top_p":0.25`, `"max_tokens":70`, `"tool_choice":"required"`}
	want := map[string][]string{
		"openai": chat, "openrouter": chat,
		"ollama":    {`"top_p":0.25`, `"num_predict":70`},
		"anthropic": {`"top_p":0.25`, `"max_tokens":70`, `"tool_choice":{"type":"any"}`},
		"gemini":    {`"topP":0.25`, `"maxOutputTokens":70`, `"mode":"ANY"`},
		"bedrock":   {`"topP":0.25`, `"maxTokens":70`, `"toolChoice":{"any":{}}`},
	}
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) { x.answer("ok") })
		f.cfg.MaxTokens, f.cfg.Temperature = 900, new(0.75)
		f.request.Sampling = content.Sampling{content.Temperature: 0.5, content.TopP: 0.25, content.MaxTokens: int64(70)}
		f.request.Tools, f.request.MustCall = []provider.Tool{{Name: "look", Schema: []byte(`{"type":"object","properties":{}}`)}}, true
		f.reply()
		wantInBody(t, f, append([]string{`"temperature":0.5`}, want[name]...)...)

		f.request.Sampling = content.Sampling{content.Temperature: 1.0, content.PresencePenalty: 0.0, content.MaxTokens: int64(5000)}
		f.reply()
		wantInBody(t, f, `"temperature":1`, `":900`)
		if body := string(f.seen()[1].body); strings.Contains(body, "5000") || strings.Contains(body, "enalty") {
			t.Errorf("a higher limit or a default was sent: %s", body)
		}
	})
}

func TestNamesTheSettingThatAModelDoesNotTake(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		provider, api, model, key string
		value                     any
		requests                  int
	}{
		{"anthropic", "", "claude-opus-5", content.Temperature, 0.0, 0},
		{"bedrock", "", "m", content.Seed, int64(1), 0},
		{"gemini", "", "m", content.Verbosity, "low", 0},
		{"openai", "responses", "m", content.Seed, int64(1), 0},
		{"openai", "chat", "m", content.Temperature, 0.0, 1},
	} {
		f := serve(t, row.provider, func(x *roundTrip) {
			x.fail(http.StatusBadRequest, "Unsupported value: 'temperature' does not support 0")
		})
		f.cfg.API, f.cfg.Model, f.request.Sampling = row.api, row.model, content.Sampling{row.key: row.value}
		_, err := f.stream(t.Context())
		if failure, ok := errors.AsType[*content.Failure](err); !ok || failure.Field != row.key || len(f.seen()) != row.requests {
			t.Errorf("%+v: got %v after %d requests", row, err, len(f.seen()))
		}
	}
}

func TestMarksARateLimit(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		_, err := serve(t, name, func(x *roundTrip) { x.fail(http.StatusTooManyRequests, "slow down") }).stream(t.Context())
		if failure, ok := errors.AsType[*content.Failure](err); !ok || !failure.Throttled {
			t.Errorf("got %#v", err)
		}
	})
}
