// Package gemini speaks the Gemini API's generateContent.
package gemini

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"google.golang.org/genai"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// apiVersion serves preview models and the -latest aliases, which the SDK's default does not.
const apiVersion = "v1beta"

type object = map[string]any

type api struct {
	models *genai.Models
	model  string
	params apicall.Params
}

// New returns the API of Gemini, or of the compatible server at the base URL.
func New(ctx context.Context, cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	if err := apicall.RefuseQuery(cfg.BaseURL); err != nil {
		return nil, err
	}
	if cfg.APIKey == "" {
		return nil, errors.New("api_key is required")
	}
	params, err := apicall.Params{"generationConfig": generationConfig(cfg)}.
		With(cfg.AdditionalParams, "contents", "tools", "systemInstruction", "system_instruction")
	if err != nil {
		return nil, err
	}
	if generation, _ := params["generationConfig"].(object); generation["candidateCount"] != nil {
		return nil, errors.New(`additional_params cannot set "candidateCount", since a turn has one answer`)
	}
	// The SDK takes whatever is left unset here from the GOOGLE_* variables.
	sdk, err := genai.NewClient(ctx, &genai.ClientConfig{
		Backend:    genai.BackendGeminiAPI,
		APIKey:     cfg.APIKey,
		HTTPClient: &http.Client{Transport: client},
		HTTPOptions: genai.HTTPOptions{
			BaseURL: cmp.Or(cfg.BaseURL, "https://generativelanguage.googleapis.com/"), APIVersion: apiVersion,
		},
	})
	if err != nil {
		// Its text would print the configuration, key included.
		return nil, errors.New("the SDK refused the configuration")
	}
	return &api{models: sdk.Models, model: cfg.Model, params: params}, nil
}

func (a *api) Call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	reply := stream{attempt: attempt}
	for chunk, err := range a.models.GenerateContentStream(ctx, a.model, contents(request.Messages), a.config(request)) {
		switch {
		case reply.finished:
			// Only the end of the body is awaited, and perhaps the token counts.
			if err != nil {
				return nil //nolint:nilerr // the reply is complete
			}
			reply.count(chunk.UsageMetadata)
		case err != nil:
			return streamFault(err)
		default:
			if err := reply.add(chunk); err != nil {
				return err
			}
		}
	}
	if !reply.finished {
		return apicall.CutShort()
	}
	return nil
}
