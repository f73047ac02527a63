package registry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider/registry"
)

// claudeSettings describes what the last request set: its limit, effort, thinking and temperature.
func claudeSettings(f *fixture) string {
	sent := decode(f.t, string(f.seen()[0].body))
	if f.cfg.Provider == "bedrock" {
		return fmt.Sprintln(dig(sent, "inferenceConfig", "maxTokens"), dig(sent, "outputConfig", "effort"),
			dig(sent, "additionalModelRequestFields", "thinking", "type"), dig(sent, "inferenceConfig", "temperature"))
	}
	return fmt.Sprintln(dig(sent, "max_tokens"), dig(sent, "output_config", "effort"), dig(sent, "thinking", "type"), dig(sent, "temperature"))
}

func TestGivesEachClaudeOnlySettingsThatItTakes(t *testing.T) {
	onClaude(t, func(t *testing.T, name string) {
		for _, row := range []struct{ model, effort, want string }{
			{"claude-sonnet-5-6", "", "32000 - - -"},
			{"claude-sonnet-5-6", "none", "32000 low - -"},
			{"claude-sonnet-5-6", "minimal", "32000 low - -"},
			{"claude-opus-5-5", "none", "32000 low - -"},
			{"claude-opus-5-6", "max", "64000 max - -"},
			{"claude-opus-7", "none", "32000 low - -"},
			{"claude-fable-5", "none", "32000 low - -"},
			{"claude-mythos-preview", "none", "32000 low - -"},
			{"claude-haiku-5-5", "none", "32000 - disabled -"},
			{"claude-opus-5", "none", "32000 - disabled -"},
			{"claude-opus-4-7", "xhigh", "64000 xhigh - -"},
			{"claude-opus-4-6-v1", "xhigh", "32000 high - 0.5"},
			{"claude-sonnet-4-6", "max", "64000 max - 0.5"},
			{"claude-opus-4-5-20251101", "max", "32000 high - 0.5"},
			{"claude-haiku-4-5-20251001", "none", "32000 - disabled 0.5"},
			{"claude-opus-4-20250514", "", "32000 - - 0.5"},
			{"claude-3-5-sonnet-20241022", "", "8192 - - 0.5"},
		} {
			f := serve(t, name, func(x *roundTrip) { x.answer("ok") })
			f.cfg.Model, f.cfg.ReasoningEffort, f.cfg.Temperature = row.model, row.effort, new(0.5)
			if name == "bedrock" {
				f.cfg.Model = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic." + row.model
			}
			f.reply()
			if got := strings.TrimSpace(strings.ReplaceAll(claudeSettings(f), "<nil>", "-")); got != row.want {
				t.Errorf("%s with effort %q: got %s, want %s", row.model, row.effort, got, row.want)
			}
			if strings.Contains(f.logs.String(), "temperature is not sent") != strings.HasSuffix(row.want, "-") {
				t.Errorf("%s: the log is %q", row.model, &f.logs)
			}
		}
		cfg := config.LLM{Provider: name, Model: "claude-haiku-4-5", Region: "eu-west-1", ReasoningEffort: "high"}
		if _, err := registry.New(t.Context(), &cfg, registry.Options{}); err == nil || !strings.Contains(err.Error(), "budget_tokens") {
			t.Errorf("an effort for a model that has none gave %v", err)
		}
	})
}

func TestLeavesTheLimitOfOtherModelsToBedrock(t *testing.T) {
	t.Parallel()
	f := serve(t, "bedrock", func(x *roundTrip) { x.answer("ok") })
	f.cfg.Model = "us.amazon.nova-2-lite-v1:0"
	f.reply()
	f.wantSent(`{}`, "inferenceConfig")
}

func TestGivesEachGeminiTheNearestEffortThatItHas(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ model, effort, want string }{
		{"gemini-3.8-flash", "", `null`},
		{"gemini-3.8-flash", "none", `{"thinkingLevel":"LOW"}`},
		{"gemini-3.8-flash", "minimal", `{"thinkingLevel":"LOW"}`},
		{"gemini-3.8-flash", "max", `{"thinkingLevel":"HIGH"}`},
		{"gemini-3.5-flash-lite", "none", `{"thinkingLevel":"MINIMAL"}`},
		{"gemini-3.1-pro-preview", "minimal", `{"thinkingLevel":"LOW"}`},
		{"gemini-4-argon", "xhigh", `{"thinkingLevel":"HIGH"}`},
		{"gemini-4-neon", "max", `{"thinkingLevel":"XHIGH"}`},
		{"gemini-2.5-pro", "none", `{"thinkingBudget":128}`},
		{"gemini-2.5-flash", "max", `{"thinkingBudget":24576}`},
	} {
		t.Run(row.model+" "+row.effort, func(t *testing.T) {
			f := serve(t, "gemini", func(x *roundTrip) { x.answer("ok") })
			f.cfg.Model, f.cfg.ReasoningEffort = row.model, row.effort
			f.reply()
			f.wantSent(row.want, "generationConfig", "thinkingConfig")
		})
	}
}
