package openai

import (
	"bytes"
	"net/http"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// stream decodes the chunks of one reply. A text chunk costs no allocation.
type stream struct {
	attempt *apicall.Attempt
	decoder jx.Decoder
	scratch []byte
	// finished says that a finish reason has come. Token counts may still follow it.
	finished    bool
	totalTokens int64
	calls       calls
	reasoning   reasoning
}

func (s *stream) read(response *http.Response) error {
	ended, err := s.attempt.ReadEvents(response, s.event)
	if err != nil {
		return err
	}
	if !ended && !s.finished {
		return apicall.CutShort()
	}
	// xAI counts reasoning in the total alone.
	s.attempt.Usage.Output = max(s.attempt.Usage.Output, s.totalTokens-s.attempt.Usage.Input)
	// Reasoning is wanted back only beside tool calls.
	if s.attempt.HasCalls() {
		s.attempt.Opaque = s.reasoning.fields()
	}
	return nil
}

func (s *stream) event(data []byte) (last bool, err error) {
	if bytes.HasPrefix(data, []byte("[DONE]")) {
		return true, nil
	}
	s.attempt.Heard()
	s.decoder.ResetBytes(data)
	return false, s.decoder.ObjBytes(s.chunkField)
}

func (s *stream) chunkField(d *jx.Decoder, key []byte) error {
	if d.Next() == jx.Null {
		return d.Null()
	}
	switch string(key) {
	case "choices":
		return d.Arr(func(d *jx.Decoder) error { return d.ObjBytes(s.choiceField) })
	case "usage":
		return d.ObjBytes(s.usageField)
	case "error":
		return readFault(d)
	}
	return d.Skip()
}

func (s *stream) choiceField(d *jx.Decoder, key []byte) error {
	if d.Next() == jx.Null {
		return d.Null()
	}
	switch string(key) {
	case "delta":
		return d.ObjBytes(s.deltaField)
	case "finish_reason":
		return s.finish(d)
	case "error":
		return readFault(d)
	}
	return d.Skip()
}

func (s *stream) deltaField(d *jx.Decoder, key []byte) error {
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
		return s.withString(d, refuse)
	case "tool_calls":
		return d.Arr(func(d *jx.Decoder) error { return s.calls.read(d, s.attempt) })
	case "reasoning", "reasoning_content", "reasoning_details", "extra_content":
		return s.reasoning.read(d, string(key), s.attempt)
	}
	return d.Skip()
}

func (s *stream) usageField(d *jx.Decoder, key []byte) (err error) {
	switch number := d.Next() == jx.Number; {
	case number && string(key) == "prompt_tokens":
		s.attempt.Usage.Input, err = d.Int64()
	case number && string(key) == "completion_tokens":
		s.attempt.Usage.Output, err = d.Int64()
	case number && string(key) == "total_tokens":
		s.totalTokens, err = d.Int64()
	default:
		err = d.Skip()
	}
	return err
}

func (s *stream) finish(d *jx.Decoder) error {
	reason, err := d.StrBytes()
	switch string(reason) {
	case "":
		return err
	case "length", "model_length":
		s.attempt.Truncated = true
	case "content_filter":
		return apicall.Filtered.Because("finish_reason is content_filter")
	case "error", "abort", "insufficient_system_resource":
		return apicall.Unavailable.Because("finish_reason is " + string(reason))
	}
	s.finished = true
	return nil
}

func (s *stream) withString(d *jx.Decoder, use func([]byte) error) (err error) {
	if s.scratch, err = d.StrAppend(s.scratch[:0]); err != nil {
		return err
	}
	return use(s.scratch)
}

func refuse(refusal []byte) error {
	if len(refusal) == 0 {
		return nil
	}
	return apicall.Filtered.Because("the model sent a refusal")
}

func readFault(d *jx.Decoder) error {
	value, err := d.Raw()
	if err != nil {
		return err
	}
	return apicall.StreamFault(value)
}
