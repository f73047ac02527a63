package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
)

// usualVariable names the variables from which a provider's own tools read one key of [agent.llm].
type usualVariable struct {
	key      string
	names    []string
	required bool
}

var usualVariables = map[string][]usualVariable{
	ProviderOpenAI:     {{"api_key", []string{"OPENAI_API_KEY"}, true}, {"base_url", []string{"OPENAI_BASE_URL"}, false}},
	ProviderOpenRouter: {{"api_key", []string{"OPENROUTER_API_KEY"}, true}, {"base_url", []string{"OPENROUTER_BASE_URL"}, false}},
	ProviderAnthropic:  {{"api_key", []string{"ANTHROPIC_API_KEY"}, true}, {"base_url", []string{"ANTHROPIC_BASE_URL"}, false}},
	ProviderGemini:     {{"api_key", []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, true}, {"base_url", []string{"GOOGLE_GEMINI_BASE_URL"}, false}},
	ProviderOllama:     {{"base_url", []string{"OLLAMA_HOST"}, false}},
	ProviderBedrock:    {{"region", []string{"AWS_REGION", "AWS_DEFAULT_REGION"}, true}},
}

// QuickAgent is the agent for --provider and --model. Its id is the provider's name, and it has
// no system prompt and no tools.
func QuickAgent(provider, model string, env Env) (*Agent, error) {
	if !slices.Contains(providerNames, provider) {
		return nil, fmt.Errorf("--provider must be one of %s", strings.Join(providerNames, ", "))
	}
	origin := "--provider " + provider
	if model == "" && provider != ProviderDemo {
		return nil, fmt.Errorf("%s needs --model", origin)
	}
	llm := map[string]any{"provider": provider, "model": model}
	var sources []string
	for _, variable := range usualVariables[provider] {
		name, value := firstSet(env, variable.names)
		if value == "" {
			if variable.required {
				return nil, fmt.Errorf("%s needs %s: set it in the environment or in .env", origin, strings.Join(variable.names, " or "))
			}
			continue
		}
		if provider == ProviderOllama {
			value = ollamaURL(value)
		}
		llm[variable.key] = value
		sources = append(sources, variable.key+" from "+name)
	}
	agent, err := readAgent(newDocument(origin, map[string]any{
		"agent": map[string]any{"name": provider, "system_prompt": "", "llm": llm},
	}))
	if err != nil {
		return nil, fmt.Errorf("%w (%s)", err, cmp.Or(strings.Join(sources, ", "), "model from --model"))
	}
	return agent, nil
}

func firstSet(env Env, names []string) (name, value string) {
	for _, name := range names {
		if value, _ := env(name); strings.TrimSpace(value) != "" {
			return name, strings.TrimSpace(value)
		}
	}
	return "", ""
}

// ollamaURL completes OLLAMA_HOST, in which the scheme and the port are optional.
func ollamaURL(host string) string {
	parsed, err := url.Parse("http://" + host)
	if err != nil || strings.Contains(host, "://") {
		return host
	}
	parsed.Host = net.JoinHostPort(cmp.Or(parsed.Hostname(), "127.0.0.1"), cmp.Or(parsed.Port(), "11434"))
	return parsed.String()
}
