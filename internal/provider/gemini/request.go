package gemini

import (
	"encoding/json"

	"google.golang.org/genai"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// opaque is what Gemini wants back with a message or a call.
type opaque struct {
	// ID is set only if Gemini gave the call one.
	ID        string `json:"callId,omitempty"`
	Signature []byte `json:"thoughtSignature,omitempty"`
}

func readOpaque(raw json.RawMessage) (kept opaque) {
	_ = json.Unmarshal(raw, &kept) // none, or another provider's
	return kept
}

func (a *api) config(request *provider.Request) *genai.GenerateContentConfig {
	// The SDK's continuation is a retry loop of its own.
	config := &genai.GenerateContentConfig{AutomaticContinuation: new(false), HTTPOptions: &genai.HTTPOptions{ExtraBody: a.params}}
	if !apicall.Blank(request.System) {
		config.SystemInstruction = genai.NewContentFromText(request.System, genai.RoleUser)
	}
	if len(request.Tools) == 0 {
		config.HTTPOptions.ExtraBody = a.params.Without("toolConfig", "tool_config")
		return config
	}
	functions := make([]*genai.FunctionDeclaration, len(request.Tools))
	for i, tool := range request.Tools {
		// Parameters would take only a subset of JSON Schema.
		functions[i] = &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema}
	}
	config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	return config
}

func contents(messages []content.Message) []*genai.Content {
	encoded := make([]*genai.Content, len(messages))
	givenIDs := map[string]string{}
	for i := range messages {
		switch message := &messages[i]; message.Role {
		case content.Assistant:
			encoded[i] = genai.NewContentFromParts(modelParts(message, givenIDs), genai.RoleModel)
		case content.ToolResults:
			encoded[i] = genai.NewContentFromParts(resultParts(message.Results, givenIDs), genai.RoleUser)
		default:
			encoded[i] = genai.NewContentFromText(message.Text, genai.RoleUser)
		}
	}
	return encoded
}

func modelParts(message *content.Message, givenIDs map[string]string) []*genai.Part {
	var parts []*genai.Part
	if message.Text != "" {
		parts = append(parts, genai.NewPartFromText(message.Text))
	}
	for _, call := range message.Calls {
		kept := readOpaque(call.Opaque)
		givenIDs[call.ID] = kept.ID
		function := &genai.FunctionCall{ID: kept.ID, Name: call.Name}
		_ = json.Unmarshal(call.Arguments, &function.Args) // always an object
		parts = append(parts, &genai.Part{FunctionCall: function, ThoughtSignature: kept.Signature})
	}
	if parts[0].ThoughtSignature == nil {
		parts[0].ThoughtSignature = readOpaque(message.Opaque).Signature
	}
	return parts
}

func resultParts(results []content.Result, givenIDs map[string]string) []*genai.Part {
	parts := make([]*genai.Part, len(results))
	for i, result := range results {
		key := "output"
		if result.IsError {
			key = "error"
		}
		parts[i] = &genai.Part{FunctionResponse: &genai.FunctionResponse{
			ID: givenIDs[result.CallID], Name: result.Name, Response: object{key: result.Text},
		}}
	}
	return parts
}
