package gemini

import (
	"cmp"
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/jsonapi"
)

// unsigned is the signature that Google documents for a call that Gemini did not make.
const unsigned = "skip_thought_signature_validator"

// opaque is what Gemini wants back with a message or a call.
type opaque struct {
	// ID is set only if Gemini gave the call one.
	ID        string `json:"callId,omitempty"`
	Signature string `json:"thoughtSignature,omitempty"`
}

func readOpaque(raw json.RawMessage) (kept opaque) {
	if len(raw) > 0 {
		_ = json.Unmarshal(raw, &kept) // it may be another provider's
	}
	return kept
}

func writePreamble(w *jx.Writer, request *provider.Request) {
	if !apicall.Blank(request.System) {
		w.RawStr(`,"systemInstruction":{"role":"user","parts":[{"text":`)
		w.Str(request.System)
		w.RawStr(`}]}`)
	}
	if len(request.Tools) == 0 {
		return
	}
	w.RawStr(`,"tools":[{"functionDeclarations":[`)
	for _, tool := range request.Tools {
		jsonapi.Separate(w)
		w.RawStr(`{"name":`)
		w.Str(tool.Name)
		writeOptional(w, "description", tool.Description)
		// The field "parameters" would take only a subset of JSON Schema.
		w.RawStr(`,"parametersJsonSchema":`)
		w.Raw(tool.Schema)
		w.ObjEnd()
	}
	w.RawStr(`]}]`)
}

func (a *api) writeContents(w *jx.Writer, messages []content.Message) {
	w.RawStr(`,"contents":[`)
	givenIDs := map[string]string{}
	for i := range messages {
		jsonapi.Separate(w)
		switch message := &messages[i]; message.Role {
		case content.Assistant:
			w.RawStr(`{"role":"model","parts":[`)
			a.writeModelParts(w, message, givenIDs)
		case content.ToolResults:
			w.RawStr(`{"role":"user","parts":[`)
			writeResults(w, message.Results, givenIDs)
		default:
			w.RawStr(`{"role":"user","parts":[`)
			writeText(w, message.Text, "")
		}
		w.RawStr(`]}`)
	}
	w.ArrEnd()
}

// writeModelParts puts the message's own signature on its first part. Of parallel calls, only the first is signed.
func (a *api) writeModelParts(w *jx.Writer, message *content.Message, givenIDs map[string]string) {
	spare := readOpaque(message.Opaque).Signature
	if message.Text != "" {
		writeText(w, message.Text, spare)
		spare = ""
	}
	if a.signsCalls {
		spare = cmp.Or(spare, unsigned)
	}
	for _, call := range message.Calls {
		kept := readOpaque(call.Opaque)
		givenIDs[call.ID] = kept.ID
		jsonapi.Separate(w)
		w.RawStr(`{"functionCall":{"name":`)
		w.Str(call.Name)
		writeOptional(w, "id", kept.ID)
		w.RawStr(`,"args":`)
		w.Raw(call.Arguments)
		w.ObjEnd()
		writeOptional(w, "thoughtSignature", cmp.Or(kept.Signature, spare))
		w.ObjEnd()
		spare = ""
	}
}

func writeResults(w *jx.Writer, results []content.Result, givenIDs map[string]string) {
	for _, result := range results {
		jsonapi.Separate(w)
		w.RawStr(`{"functionResponse":{"name":`)
		w.Str(result.Name)
		writeOptional(w, "id", givenIDs[result.CallID])
		if result.IsError {
			w.RawStr(`,"response":{"error":`)
		} else {
			w.RawStr(`,"response":{"output":`)
		}
		w.Str(result.Text)
		w.RawStr(`}}}`)
	}
}

func writeText(w *jx.Writer, text, signature string) {
	w.RawStr(`{"text":`)
	w.Str(text)
	writeOptional(w, "thoughtSignature", signature)
	w.ObjEnd()
}

func writeOptional(w *jx.Writer, name, value string) {
	if value != "" {
		w.Comma()
		w.FieldStart(name)
		w.Str(value)
	}
}
