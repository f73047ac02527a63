// Package anthropic speaks the Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// apiVersion is the one that agent files and compatible servers are written for. The SDK's
// default is a later one, whose requests have no temperature.
const apiVersion = "2023-06-01"

// The API demands max_tokens, and refuses more than the model can write. The first match holds.
var defaultLimits = []struct {
	prefix string
	tokens int64
}{
	{"claude-sonnet-4", 64000}, {"claude-3-7", 64000}, {"claude-3-5", 8192}, {"claude-3", 4096}, {"claude-", 32000},
}

const otherModelsLimit = 8192

type api struct {
	client *sdk.Client
	params apicall.Params
}

// New returns the API of Anthropic, or of the compatible server at the base URL.
func New(cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	if err := apicall.RefuseQuery(cfg.BaseURL); err != nil {
		return nil, err
	}
	params := apicall.Params{"model": cfg.Model, "stream": true, "max_tokens": cmp.Or(cfg.MaxTokens, defaultLimit(cfg.Model))}
	if cfg.Temperature != nil {
		params["temperature"] = *cfg.Temperature
	}
	switch cfg.ReasoningEffort {
	case "":
	case "none":
		params["thinking"] = object{"type": "disabled"}
	case "minimal":
		return nil, errors.New(`reasoning_effort cannot be "minimal"; the lowest level is "low"`)
	default:
		params["output_config"] = object{"effort": cfg.ReasoningEffort}
	}
	params, err := params.With(cfg.AdditionalParams, "messages", "system", "tools", "stream")
	if err != nil {
		return nil, err
	}
	// NewClient would add whatever the ANTHROPIC_* variables say.
	return &api{params: params, client: &sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(cmp.Or(cfg.BaseURL, "https://api.anthropic.com/")),
		option.WithHeader("Anthropic-Version", apiVersion),
		// WithAPIKey would send a bearer token, which not every server of that version reads.
		option.WithHeader("X-Api-Key", cfg.APIKey),
		option.WithHTTPClient(client),
		option.WithMaxRetries(0),
	}}}, nil
}

func defaultLimit(model string) int64 {
	for _, limit := range defaultLimits {
		if strings.HasPrefix(model, limit.prefix) {
			return limit.tokens
		}
	}
	return otherModelsLimit
}

func (a *api) Call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	body, err := json.Marshal(a.body(request))
	if err != nil {
		return err
	}
	var response *http.Response
	if err := a.client.Post(ctx, "v1/messages", body, &response); err != nil {
		return err
	}
	reply := stream{attempt: attempt, calls: map[int]*apicall.Call{}}
	ended, err := attempt.ReadEvents(response, reply.event)
	if err == nil && !ended {
		return apicall.CutShort()
	}
	return err
}
