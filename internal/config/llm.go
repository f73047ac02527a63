package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// The providers of an [agent.llm] table.
const (
	ProviderDemo       = "demo"
	ProviderOpenAI     = "openai"
	ProviderOpenRouter = "openrouter"
	ProviderOllama     = "ollama"
	ProviderAnthropic  = "anthropic"
	ProviderGemini     = "gemini"
	ProviderBedrock    = "bedrock"
)

var providerNames = []string{
	ProviderDemo, ProviderOpenAI, ProviderOpenRouter, ProviderOllama, ProviderAnthropic, ProviderGemini, ProviderBedrock,
}

func readLLM(t *table) *LLM {
	llm := &LLM{Provider: t.kind("provider", providerNames...)}
	switch llm.Provider {
	case "":
		return llm
	case ProviderDemo:
		llm.Delay = time.Duration(t.count("delay_ms", 0, 0)) * time.Millisecond
	case ProviderBedrock:
		llm.Region = t.word("region")
		llm.Profile = t.text("profile")
	case ProviderOllama:
		llm.FallbackToolParsing = t.flag("fallback_tool_parsing", false)
	default:
		llm.APIKey = t.headerValue("api_key", t.word("api_key"))
	}
	if llm.Provider == ProviderDemo {
		llm.Model = cmp.Or(t.text("model"), ProviderDemo)
	} else {
		llm.Model = t.word("model")
		llm.BaseURL = readBaseURL(t)
		llm.ReasoningEffort = t.choice("reasoning_effort", "none", "minimal", "low", "medium", "high", "xhigh", "max")
		llm.NoPromptCaching = !t.flag("prompt_caching", true)
	}
	if llm.Provider == ProviderOpenAI {
		llm.API = t.choice("api", "responses", "chat")
	}
	llm.MaxTokens = int64(t.count("max_tokens", 0, 1))
	llm.ContextWindow = t.count("context_window", 0, 1)
	llm.Price = readPrice(t.table("price"))
	llm.Temperature = t.number("temperature")
	llm.AdditionalParams, _ = typedValue[map[string]any](t, "additional_params", "a table")
	if _, err := json.Marshal(llm.AdditionalParams); err != nil {
		t.fail("additional_params", "holds a value that JSON cannot carry, such as nan or inf")
	}
	return llm
}

func readFallbacks(agent *table) (fallbacks []*LLM) {
	for i, values := range agent.tableList("fallback") {
		fallbacks = append(fallbacks, readLLM(agent.doc.newTable(fmt.Sprintf("%s.fallback[%d]", agent.path, i), values)))
	}
	return fallbacks
}

// Models lists an agent's models in the order in which they are tried.
func (a *Agent) Models() []*LLM { return append([]*LLM{a.LLM}, a.Fallbacks...) }

// readBaseURL takes an empty string as unset, which is what a template with an empty default gives.
func readBaseURL(t *table) string {
	if t.text("base_url") == "" {
		return ""
	}
	text, _ := t.endpoint("base_url")
	return text
}
