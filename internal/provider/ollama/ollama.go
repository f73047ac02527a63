// Package ollama speaks Ollama's own chat API. Its OpenAI-compatible one cannot set the context
// size or most other model options.
package ollama

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

type object = map[string]any

var (
	reserved = []string{"messages", "tools", "stream"}
	// requestKeys belong at the top of a request. Any other additional parameter is a model option.
	requestKeys = []string{"model", "options", "think", "format", "keep_alive", "truncate", "shift", "logprobs", "top_logprobs", "runner"}
	// think gives the value of that field for each reasoning effort. Ollama refuses minimal and xhigh there,
	// so they become what its OpenAI-compatible API makes of them.
	think = object{"none": false, "minimal": "low", "low": "low", "medium": "medium", "high": "high", "xhigh": "max", "max": "max"}
)

type api struct {
	client apicall.Client
	url    string
	params apicall.Params
}

// New returns the API of the Ollama server at the base URL.
func New(cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	address, err := url.JoinPath(cmp.Or(cfg.BaseURL, "http://localhost:11434"), "api", "chat")
	if err != nil {
		return nil, errors.New("base_url is not a URL")
	}
	options := object{}
	if cfg.MaxTokens > 0 {
		options["num_predict"] = cfg.MaxTokens
	}
	if cfg.Temperature != nil {
		options["temperature"] = *cfg.Temperature
	}
	// With no window set, Ollama takes the model's own or one that fits its memory. The gateway's
	// assumed window could cost gigabytes.
	if cfg.ContextWindow > 0 {
		options["num_ctx"] = cfg.ContextWindow
	}
	// Left to itself, Ollama silently drops the start of a prompt that is too long (truncate), or that
	// becomes so as the reply grows (shift).
	params := apicall.Params{"model": cfg.Model, "stream": true, "options": options, "truncate": false, "shift": false}
	if cfg.ReasoningEffort != "" {
		params["think"] = think[cfg.ReasoningEffort]
	}
	top := object{}
	for key, value := range cfg.AdditionalParams {
		if slices.Contains(requestKeys, key) || slices.Contains(reserved, key) {
			top[key] = value
		} else {
			options[key] = value
		}
	}
	params, err = params.With(top, reserved...)
	if err != nil {
		return nil, err
	}
	return &api{client: client, url: address, params: params}, nil
}

var samplingPaths = apicall.Paths{
	content.Temperature: "options.temperature", content.TopP: "options.top_p", content.Seed: "options.seed", content.MaxTokens: "options.num_predict",
	content.FrequencyPenalty: "options.frequency_penalty", content.PresencePenalty: "options.presence_penalty",
}

func (*api) SamplingPaths() apicall.Paths { return samplingPaths }

func (a *api) Call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	body, err := json.Marshal(a.body(request))
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(post)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return read(response, attempt)
}

func (a *api) body(request *provider.Request) apicall.Params {
	body := maps.Clone(a.params).Sample(request.Sampling, samplingPaths)
	var tools []object
	for _, tool := range request.Tools {
		tools = append(tools, object{
			"type": "function", "function": object{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema},
		})
	}
	if tools != nil {
		body["tools"] = tools
	} else if request.Schema != nil { // its grammar would leave no way to call a tool
		body["format"] = request.Schema
	}
	var messages []message
	if request.System != "" {
		messages = append(messages, message{Role: "system", Content: request.System})
	}
	for i := range request.Messages {
		messages = append(messages, encode(&request.Messages[i])...)
	}
	body["messages"] = messages
	return body
}
