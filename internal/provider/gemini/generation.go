package gemini

import (
	"strings"

	"github.com/aura-gateway/aura/internal/config"
)

// thinkingBudgets stand for the efforts on Gemini 2.5, which refuses a thinking level. They are
// within the range of each of its models.
var thinkingBudgets = map[string]int{"minimal": 512, "low": 1024, "medium": 8192, "high": 24576, "xhigh": 24576}

func generationConfig(cfg *config.LLM) object {
	generation := object{}
	if cfg.MaxTokens > 0 {
		generation["maxOutputTokens"] = cfg.MaxTokens
	}
	if cfg.Temperature != nil {
		generation["temperature"] = *cfg.Temperature
	}
	switch effort := cfg.ReasoningEffort; {
	case effort == "", setsThinking(cfg.AdditionalParams):
	case effort == "none":
		generation["thinkingConfig"] = object{"thinkingBudget": 0}
	case strings.Contains(cfg.Model, "gemini-2.5"):
		generation["thinkingConfig"] = object{"thinkingBudget": thinkingBudgets[effort]}
	default:
		generation["thinkingConfig"] = object{"thinkingLevel": strings.ToUpper(effort)}
	}
	return generation
}

// setsThinking reports whether additional_params has a budget or a level. The two cannot be sent together.
func setsThinking(additional object) bool {
	generation, _ := additional["generationConfig"].(object)
	thinking, _ := generation["thinkingConfig"].(object)
	return thinking["thinkingBudget"] != nil || thinking["thinkingLevel"] != nil
}
