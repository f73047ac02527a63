// Package claude knows what each Claude model takes, whether Anthropic or Bedrock serves it.
package claude

import (
	"errors"
	"regexp"
	"strconv"

	"github.com/aura-gateway/aura/internal/config"
)

// The family follows the version up to Claude 3.7, and precedes it since. A date is not a minor version.
var modelName = regexp.MustCompile(`claude-(?:([a-z]+)-)?(?:(\d)(?:[-.](\d)\b)?\b|preview)`)

// Model is a Claude model. The zero value stands for any other.
type Model struct {
	family string
	// version is 46 for Claude 4.6. A later version than any named here is taken to be like the latest.
	version int
}

// Named finds the model in an id of Anthropic's or Bedrock's, or in an ARN.
func Named(id string) Model {
	match := modelName.FindStringSubmatch(id)
	switch {
	case match == nil:
		return Model{}
	case match[2] == "":
		return Model{family: match[1], version: 50}
	}
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3]) // none is 0
	return Model{family: match[1], version: 10*major + minor}
}

// Known reports whether the model is Claude.
func (m Model) Known() bool { return m.version > 0 }

// CachesOnBedrock reports whether the model takes cache points there.
func (m Model) CachesOnBedrock() bool { return m.version >= 37 }

// RefusesTemperature reports whether the model fails a request that sets a temperature.
func (m Model) RefusesTemperature() bool { return m.version >= 47 }

// Settings are those of an [agent.llm] table, in the form that the model takes. A zero field is not sent.
type Settings struct {
	MaxTokens   int64
	Temperature *float64
	Effort      string
	// Thinking is the type of the thinking field.
	Thinking string
}

// Settings fits a table to the model. An effort that it lacks becomes the nearest one that it has.
func (m Model) Settings(cfg *config.LLM) (Settings, error) {
	settings := Settings{MaxTokens: cfg.MaxTokens}
	if !m.RefusesTemperature() {
		settings.Temperature = cfg.Temperature
	}
	switch effort := cfg.ReasoningEffort; {
	case effort == "":
	case effort == "none" && m.canStopThinking():
		settings.Thinking = "disabled"
	case !m.Known() && effort == "minimal":
		return settings, errors.New(`reasoning_effort cannot be "minimal"; the lowest level is "low"`)
	case !m.Known():
		settings.Effort = effort
	case m.version < 45, m.version == 45 && m.family != "opus":
		return settings, errors.New(`this model takes no reasoning_effort but "none"; to make it think, ` +
			`set additional_params = { thinking = { type = "enabled", budget_tokens = 4096 } }`)
	default:
		settings.Effort = m.nearestEffort(effort)
	}
	if settings.MaxTokens == 0 {
		settings.MaxTokens = m.defaultMaxTokens(settings.Effort)
	}
	return settings, nil
}

func (m Model) canStopThinking() bool {
	switch m.family {
	case "fable", "mythos":
		return false
	case "haiku":
		return m.version <= 55
	default:
		return m.version < 55
	}
}

func (m Model) nearestEffort(effort string) string {
	switch {
	case effort == "none", effort == "minimal":
		return "low"
	case effort == "xhigh" && m.version < 47, effort == "max" && m.version < 46:
		return "high"
	default:
		return effort
	}
}

// defaultMaxTokens leaves room for thinking, which counts against the limit. It is below the most that
// recent models can write, because Bedrock reserves the whole limit from the account's quota.
func (m Model) defaultMaxTokens(effort string) int64 {
	switch {
	case !m.Known():
		return 0
	case m.version < 35:
		return 4096
	case m.version < 37:
		return 8192
	case m.version == 37, m.family == "sonnet" && m.version < 50, effort == "xhigh", effort == "max":
		return 64000
	default:
		return 32000
	}
}
