// Package openai speaks the Chat Completions API, to OpenAI, OpenRouter and compatible servers.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

var (
	// OpenAI's reasoning models refuse max_tokens, while many compatible servers know nothing else.
	openAIHost     = regexp.MustCompile(`(^|\.)(api\.openai\.com|openai\.azure\.com)$`)
	reasoningModel = regexp.MustCompile(`^(o[1-9]|gpt-[5-9])`)
)

type api struct {
	client   apicall.Client
	template *http.Request
	// plain and withTools are the fixed start of a request body, without its closing brace.
	plain, withTools []byte
}

// New returns the API of OpenAI, or of the compatible server at the base URL.
func New(ctx context.Context, cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	base, err := parseBase(cmp.Or(cfg.BaseURL, "https://api.openai.com/v1"))
	if err != nil {
		return nil, err
	}
	params := apicall.Params{}
	if cfg.ReasoningEffort != "" {
		params["reasoning_effort"] = cfg.ReasoningEffort
	}
	limitKey := "max_tokens"
	if openAIHost.MatchString(base.Hostname()) || reasoningModel.MatchString(cfg.Model) {
		limitKey = "max_completion_tokens"
	}
	return newAPI(ctx, cfg, client, base, params, limitKey)
}

// NewOpenRouter returns the API of OpenRouter.
func NewOpenRouter(ctx context.Context, cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	base, err := parseBase(cmp.Or(cfg.BaseURL, "https://openrouter.ai/api/v1"))
	if err != nil {
		return nil, err
	}
	params := apicall.Params{}
	if cfg.ReasoningEffort != "" {
		params["reasoning"] = map[string]any{"effort": cfg.ReasoningEffort}
	}
	return newAPI(ctx, cfg, client, base, params, "max_tokens")
}

func parseBase(address string) (*url.URL, error) {
	base, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("base_url is not a URL")
	}
	base.Path = strings.TrimSuffix(base.Path, "/") + "/"
	return base, nil
}

func newAPI(ctx context.Context, cfg *config.LLM, client apicall.Client, base *url.URL, params apicall.Params, limitKey string) (apicall.API, error) {
	params["model"], params["stream"] = cfg.Model, true
	params["stream_options"] = map[string]any{"include_usage": true}
	if cfg.Temperature != nil {
		params["temperature"] = *cfg.Temperature
	}
	// The two names of the limit cannot be sent together.
	if cfg.MaxTokens > 0 && cfg.AdditionalParams["max_tokens"] == nil && cfg.AdditionalParams["max_completion_tokens"] == nil {
		params[limitKey] = cfg.MaxTokens
	}
	params, err := params.With(cfg.AdditionalParams, "messages", "tools", "stream", "n")
	if err != nil {
		return nil, err
	}
	withTools, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	// The API refuses these in a request that has no tools.
	plain, err := json.Marshal(params.Without("tool_choice", "parallel_tool_calls"))
	if err != nil {
		return nil, err
	}
	template, err := draftRequest(ctx, base, cfg.APIKey)
	if err != nil {
		return nil, err
	}
	return &api{client: client, template: template, plain: plain[:len(plain)-1], withTools: withTools[:len(withTools)-1]}, nil
}

func (a *api) Call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	response, err := a.client.Do(withBody(ctx, a.template, a.body(request)))
	if err != nil {
		return err
	}
	return (&stream{attempt: attempt}).read(response)
}
