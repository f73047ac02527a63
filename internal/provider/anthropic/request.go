package anthropic

import (
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/claude"
	"github.com/aura-gateway/aura/internal/provider/jsonapi"
)

// writePreamble writes the tools and the system prompt, which the model reads in that order.
func writePreamble(w *jx.Writer, request *provider.Request, cached bool) {
	hasSystem := !apicall.Blank(request.System)
	if len(request.Tools) > 0 {
		w.RawStr(`,"tools":[`)
		for _, tool := range request.Tools {
			jsonapi.Separate(w)
			w.RawStr(`{"name":`)
			w.Str(tool.Name)
			w.RawStr(`,"description":`)
			w.Str(tool.Description)
			w.RawStr(`,"input_schema":`)
			w.Raw(tool.Schema)
			w.ObjEnd()
		}
		markIf(w, cached && !hasSystem)
		w.ArrEnd()
	}
	if hasSystem {
		w.RawStr(`,"system":[`)
		writeText(w, request.System)
		markIf(w, cached)
		w.ArrEnd()
	}
}

// markIf reopens the block that was just written, to make it a cache breakpoint.
func markIf(w *jx.Writer, cached bool) {
	if cached {
		w.Buf = w.Buf[:len(w.Buf)-len("}")]
		w.RawStr(`,"cache_control":{"type":"ephemeral"}}`)
	}
}

// writeMessages joins tool results and a prompt that follows them into one message of the user's.
func writeMessages(w *jx.Writer, messages []content.Message, marks claude.Breakpoints) {
	w.RawStr(`,"messages":[{"role":"user","content":[`)
	for i := range messages {
		switch {
		case messages[i].Role == content.Assistant:
			w.RawStr(`]},{"role":"assistant","content":[`)
		case i > 0 && messages[i-1].Role == content.Assistant:
			w.RawStr(`]},{"role":"user","content":[`)
		}
		writeBlocks(w, &messages[i])
		markIf(w, marks.After(i))
	}
	w.RawStr(`]}]`)
}

func writeBlocks(w *jx.Writer, message *content.Message) {
	writeThoughts(w, message.Opaque)
	if !apicall.Blank(message.Text) {
		writeText(w, message.Text)
	}
	for _, call := range message.Calls {
		writeThoughts(w, call.Opaque)
		jsonapi.Separate(w)
		w.RawStr(`{"type":"tool_use","id":`)
		w.Str(call.ID)
		w.RawStr(`,"name":`)
		w.Str(call.Name)
		w.RawStr(`,"input":`)
		w.Raw(call.Arguments)
		w.ObjEnd()
	}
	for _, result := range message.Results {
		jsonapi.Separate(w)
		w.RawStr(`{"type":"tool_result","tool_use_id":`)
		w.Str(result.CallID)
		w.RawStr(`,"is_error":`)
		w.Bool(result.IsError)
		w.RawStr(`,"content":[`)
		writeText(w, result.Text)
		w.RawStr(`]}`)
	}
}

func writeText(w *jx.Writer, text string) {
	jsonapi.Separate(w)
	w.RawStr(`{"type":"text","text":`)
	w.Str(text)
	w.ObjEnd()
}

func writeThoughts(w *jx.Writer, opaque json.RawMessage) {
	if len(opaque) == 0 {
		return
	}
	for _, thought := range apicall.Thoughts(opaque) {
		jsonapi.Separate(w)
		if thought.Redacted != nil {
			w.RawStr(`{"type":"redacted_thinking","data":`)
			w.ByteStr(thought.Redacted)
		} else {
			w.RawStr(`{"type":"thinking","thinking":`)
			w.Str(thought.Text)
			w.RawStr(`,"signature":`)
			w.Str(thought.Signature)
		}
		w.ObjEnd()
	}
}
