package openai

import (
	"bytes"
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

func (a *api) body(request *provider.Request) []byte {
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	if len(request.Tools) == 0 {
		w.Raw(a.plain)
	} else {
		w.Raw(a.withTools)
		writeTools(w, request.Tools)
	}
	w.RawStr(`,"messages":[`)
	if request.System != "" {
		w.RawStr(`{"role":"system","content":`)
		w.Str(request.System)
		w.RawStr(`},`)
	}
	for i := range request.Messages {
		separate(w, i)
		writeMessage(w, &request.Messages[i])
	}
	w.RawStr(`]}`)
	// The transport may still be reading the body after the call has returned.
	return bytes.Clone(w.Buf)
}

func separate(w *jx.Writer, index int) {
	if index > 0 {
		w.Comma()
	}
}

func writeTools(w *jx.Writer, tools []provider.Tool) {
	w.RawStr(`,"tools":[`)
	for i, tool := range tools {
		separate(w, i)
		w.RawStr(`{"type":"function","function":{"name":`)
		w.Str(tool.Name)
		w.RawStr(`,"description":`)
		w.Str(tool.Description)
		w.RawStr(`,"parameters":`)
		w.Raw(tool.Schema)
		w.RawStr(`}}`)
	}
	w.ArrEnd()
}

func writeMessage(w *jx.Writer, message *content.Message) {
	if message.Role == content.ToolResults {
		for i, result := range message.Results {
			separate(w, i)
			w.RawStr(`{"role":"tool","tool_call_id":`)
			w.Str(result.CallID)
			w.RawStr(`,"content":`)
			w.Str(apicall.ResultText(result))
			w.ObjEnd()
		}
		return
	}
	w.RawStr(`{"role":`)
	w.Str(string(message.Role))
	w.RawStr(`,"content":`)
	if message.Text == "" {
		w.Null()
	} else {
		w.Str(message.Text)
	}
	if len(message.Calls) > 0 {
		writeCalls(w, message.Calls)
	}
	writeFields(w, message.Opaque)
	w.ObjEnd()
}

func writeCalls(w *jx.Writer, calls []content.Call) {
	w.RawStr(`,"tool_calls":[`)
	for i, call := range calls {
		separate(w, i)
		w.RawStr(`{"type":"function","id":`)
		w.Str(call.ID)
		w.RawStr(`,"function":{"name":`)
		w.Str(call.Name)
		w.RawStr(`,"arguments":`)
		w.ByteStr(call.Arguments)
		w.ObjEnd()
		writeFields(w, call.Opaque)
		w.ObjEnd()
	}
	w.ArrEnd()
}

// writeFields adds the fields of a compact JSON object to the object being written.
func writeFields(w *jx.Writer, object json.RawMessage) {
	if len(object) > len("{}") && object[0] == '{' {
		w.Comma()
		w.Raw(object[1 : len(object)-1])
	}
}
