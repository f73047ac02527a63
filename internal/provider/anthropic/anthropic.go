// Package anthropic speaks the Messages API.
package anthropic

import (
	"cmp"
	"context"
	"net/http"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/claude"
	"github.com/aura-gateway/aura/internal/provider/jsonapi"
)

const (
	// apiVersion is the one that agent files and compatible servers are written for. Later ones have
	// no temperature.
	apiVersion = "2023-06-01"
	// The API demands max_tokens, even of a model that we know nothing about.
	otherModelsLimit = 8192
)

type object = map[string]any

type api struct {
	endpoint *jsonapi.Endpoint
	model    claude.Model
	// These are the fixed start of a body, for each kind of request.
	plain, withTools, withoutThinking []byte
	thinking                          any
	caches                            bool
}

// New returns the API of Anthropic, or of the compatible server at the base URL.
func New(cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	address, err := jsonapi.Address(cmp.Or(cfg.BaseURL, "https://api.anthropic.com"), "v1/messages")
	if err != nil {
		return nil, err
	}
	params, err := fixedParams(cfg)
	if err != nil {
		return nil, err
	}
	endpoint := jsonapi.NewEndpoint(client, address, http.Header{"Anthropic-Version": {apiVersion}, "X-Api-Key": {cfg.APIKey}})
	// An operator's own cache_control may have a longer life than our marks, and could then not follow them.
	a := &api{endpoint: endpoint, model: claude.Named(cfg.Model), thinking: params["thinking"], caches: !cfg.NoPromptCaching && params["cache_control"] == nil}
	a.withTools, err = jsonapi.Fixed(params)
	// These use fewer of the same fields, so they fail only if that did.
	a.plain, _ = jsonapi.Fixed(params.Without("tool_choice"))
	a.withoutThinking, _ = jsonapi.Fixed(params.Without("thinking"))
	return a, err
}

func fixedParams(cfg *config.LLM) (apicall.Params, error) {
	settings, err := claude.Named(cfg.Model).Settings(cfg)
	if err != nil {
		return nil, err
	}
	params := apicall.Params{"model": cfg.Model, "stream": true, "max_tokens": cmp.Or(settings.MaxTokens, otherModelsLimit)}
	if settings.Temperature != nil {
		params["temperature"] = *settings.Temperature
	}
	if settings.Thinking != "" {
		params["thinking"] = object{"type": settings.Thinking}
	}
	if settings.Effort != "" {
		params["output_config"] = object{"effort": settings.Effort}
	}
	return params.With(cfg.AdditionalParams, "messages", "system", "tools", "stream")
}

func (a *api) SamplingPaths() apicall.Paths { return a.model.SamplingPaths() }

func (a *api) Call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	return jsonapi.Refine(a.call(ctx, request, attempt), claude.StaleThinking)
}

func (a *api) call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	response, err := a.endpoint.Post(ctx, a.body(request))
	if err != nil {
		return err
	}
	reply := stream{attempt: attempt, calls: map[int]*apicall.Call{}}
	ended, err := attempt.ReadEvents(response, reply.event)
	if err == nil && !ended {
		return apicall.CutShort()
	}
	return err
}
