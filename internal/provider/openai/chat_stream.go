package openai

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

var doneMark = []byte("[DONE]")

// chatStream decodes the chunks of one reply. A text chunk costs no allocation.
type chatStream struct {
	attempt *apicall.Attempt
	decoder jx.Decoder
	scratch []byte
	// chunk is the one being read.
	chunk []byte
	// whole says that the reply came as one document, which has a message where chunks have a delta.
	whole bool
	// finished says that a finish reason has come. Token counts may still follow it.
	finished bool
	// fault is an error that a chunk held. The rest of that chunk may have token counts.
	fault     error
	calls     calls
	reasoning reasoning
}

func (chat) read(response *http.Response, attempt *apicall.Attempt) error {
	s := &chatStream{attempt: attempt}
	if err := s.readAll(response); err != nil {
		return err
	}
	// Reasoning is wanted back only beside tool calls.
	if s.attempt.HasCalls() {
		s.attempt.Opaque = s.reasoning.fields()
	}
	return nil
}

func (s *chatStream) readAll(response *http.Response) error {
	if document := s.attempt.ReadDocument(response); document != nil {
		s.whole = true
		_, err := s.event(document)
		if err == nil && !s.finished {
			return notAReply()
		}
		return err
	}
	ended, err := s.attempt.ReadEvents(response, s.event)
	if err == nil && !ended && !s.finished {
		return apicall.CutShort()
	}
	return err
}

func notAReply() error {
	return apicall.Unreadable.Because("the server answered with JSON that is not a reply")
}

func (s *chatStream) event(data []byte) (last bool, err error) {
	if bytes.HasPrefix(data, doneMark) {
		return true, nil
	}
	s.attempt.Heard()
	s.chunk = data
	s.decoder.ResetBytes(data)
	err = s.decoder.ObjBytes(s.chunkField)
	return false, cmp.Or(s.fault, err)
}

func (s *chatStream) chunkField(d *jx.Decoder, key []byte) error {
	if d.Next() == jx.Null {
		return d.Null()
	}
	switch string(key) {
	case "choices":
		return d.Arr(func(d *jx.Decoder) error { return d.ObjBytes(s.choiceField) })
	case "usage":
		return readUsage(d, &s.attempt.Usage)
	case "message":
		// Older builds of vLLM, and SGLang, put the fields of an error in the chunk itself.
		if textField(s.chunk, "object") == "error" {
			s.fault = apicall.StreamFault(s.chunk)
		}
	case "error":
		return s.readFault(d)
	}
	return d.Skip()
}

func (s *chatStream) choiceField(d *jx.Decoder, key []byte) error {
	if d.Next() == jx.Null {
		return d.Null()
	}
	switch string(key) {
	case "delta":
		return d.ObjBytes(s.deltaField)
	case "message":
		if s.whole {
			s.finished = true
			return d.ObjBytes(s.deltaField)
		}
	case "finish_reason":
		return s.finish(d)
	case "error":
		return s.readFault(d)
	}
	return d.Skip()
}

func (s *chatStream) deltaField(d *jx.Decoder, key []byte) error {
	kind := d.Next()
	if kind == jx.Null {
		return d.Null()
	}
	switch string(key) {
	case "content":
		if kind == jx.Array {
			return d.Arr(func(d *jx.Decoder) error { return readContentPart(d, s.attempt) })
		}
		return s.withString(d, s.attempt.Text)
	case "refusal":
		return s.withString(d, s.refuse)
	case "tool_calls":
		return d.Arr(func(d *jx.Decoder) error { return s.calls.read(d, s.attempt) })
	case "reasoning", "reasoning_content", "reasoning_details", "extra_content":
		return s.reasoning.read(d, string(key), s.attempt)
	}
	return d.Skip()
}

func (s *chatStream) finish(d *jx.Decoder) error {
	reason, err := d.StrBytes()
	switch string(reason) {
	case "":
		return err
	case "length", "model_length":
		s.attempt.Truncated = true
	case "content_filter":
		s.attempt.Fail(apicall.Filtered.Because("finish_reason is content_filter"))
	case "error", "abort", "insufficient_system_resource":
		s.fault = cmp.Or[error](s.fault, apicall.Unavailable.Because("finish_reason is "+string(reason)))
	}
	s.finished = true
	return nil
}

func (s *chatStream) withString(d *jx.Decoder, use func([]byte) error) (err error) {
	s.scratch, err = d.StrAppend(s.scratch[:0])
	if err != nil {
		return err
	}
	return use(s.scratch)
}

func (s *chatStream) refuse(refusal []byte) error {
	if len(refusal) > 0 {
		s.attempt.Fail(refused())
	}
	return s.attempt.Keep(len(refusal))
}

func refused() *apicall.Fault { return apicall.Filtered.Because("the model sent a refusal") }

func (s *chatStream) readFault(d *jx.Decoder) error {
	value, err := d.Raw()
	if err == nil {
		s.fault = apicall.StreamFault(value)
	}
	return err
}
