// Package gemini speaks the Gemini API's generateContent.
package gemini

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/jsonapi"
)

// apiVersion serves preview models and the -latest aliases, which v1 does not.
const apiVersion = "v1beta"

// Models before Gemini 3 take a call that has no signature, and refuse the schema of an answer beside tools.
var beforeGemini3 = regexp.MustCompile(`gemini-[12]\.`)

var refusals = []jsonapi.Refusal{
	{Says: regexp.MustCompile(`(?i)thought signature is not valid`), Kind: apicall.StaleThoughts},
	// The project needs billing.
	{Says: regexp.MustCompile(`FAILED_PRECONDITION`), Kind: apicall.Unauthorized},
	{Says: regexp.MustCompile(`unexpected model name format`), Kind: apicall.UnknownModel},
	{Says: regexp.MustCompile(`^status 499`), Kind: apicall.Unavailable},
}

type object = map[string]any

type api struct {
	endpoint *jsonapi.Endpoint
	// These are the fixed start of a body, for each kind of request.
	plain, withTools             []byte
	signsCalls, callsUnderSchema bool
}

// New returns the API of Gemini, or of the compatible server at the base URL.
func New(cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	if cfg.APIKey == "" {
		return nil, errors.New("api_key is required")
	}
	if strings.ContainsAny(cfg.Model, "?#% ") || strings.Contains(cfg.Model, "..") {
		return nil, errors.New("model is not the name of a model")
	}
	resource := cfg.Model
	if !strings.HasPrefix(resource, "models/") && !strings.HasPrefix(resource, "tunedModels/") {
		resource = "models/" + resource
	}
	address, err := jsonapi.Address(cmp.Or(cfg.BaseURL, "https://generativelanguage.googleapis.com"),
		apiVersion+"/"+resource+":streamGenerateContent?alt=sse")
	if err != nil {
		return nil, err
	}
	params, err := apicall.Params{"generationConfig": generationConfig(cfg)}.
		With(cfg.AdditionalParams, "contents", "tools", "systemInstruction", "system_instruction")
	if err != nil {
		return nil, err
	}
	if generation, _ := params["generationConfig"].(object); generation["candidateCount"] != nil {
		return nil, errors.New(`additional_params cannot set "candidateCount", since a turn has one answer`)
	}
	endpoint := jsonapi.NewEndpoint(client, address, http.Header{"X-Goog-Api-Key": {cfg.APIKey}})
	recent := !beforeGemini3.MatchString(cfg.Model)
	a := &api{endpoint: endpoint, signsCalls: recent, callsUnderSchema: recent}
	a.withTools, err = jsonapi.Fixed(params)
	a.plain, _ = jsonapi.Fixed(params.Without("toolConfig", "tool_config")) // it has fewer fields, so it fails only if that did
	return a, err
}

func (a *api) Call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	return jsonapi.Refine(a.call(ctx, request, attempt), refusals...)
}

func (a *api) call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	response, err := a.endpoint.Post(ctx, a.body(request))
	if err != nil {
		return err
	}
	reply := stream{attempt: attempt}
	_, err = attempt.ReadEvents(response, reply.event)
	switch {
	case reply.finished: // whatever came of waiting for the end of the body
		return nil
	case err != nil:
		return err
	default:
		return apicall.CutShort()
	}
}
