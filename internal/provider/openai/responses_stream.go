package openai

import (
	"bytes"
	"net/http"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// responsesStream decodes the events of one reply. Text is passed on from its deltas, at no allocation.
// All else is taken from finished items, since servers differ in which deltas they send.
type responsesStream struct {
	attempt *apicall.Attempt
	decoder jx.Decoder
	event   event
	output  output
}

// event holds the fields that matter of any event, which may come in any order.
type event struct {
	kind, delta           []byte
	item, response, fault jx.Raw
}

func (responses) read(response *http.Response, attempt *apicall.Attempt) error {
	s := &responsesStream{attempt: attempt, output: output{attempt: attempt}}
	if document := attempt.ReadDocument(response); document != nil {
		if textField(document, "status") == "" && textField(document, "error") == "" {
			return notAReply()
		}
		return s.end(document)
	}
	ended, err := attempt.ReadEvents(response, s.handle)
	if err == nil && !ended {
		return apicall.CutShort()
	}
	return err
}

func (s *responsesStream) handle(data []byte) (last bool, err error) {
	if bytes.HasPrefix(data, doneMark) {
		return false, apicall.CutShort()
	}
	e := &s.event
	*e = event{kind: e.kind[:0], delta: e.delta[:0]}
	s.decoder.ResetBytes(data)
	if err := s.decoder.ObjBytes(e.field); err != nil {
		return false, err
	}
	switch string(e.kind) {
	case "response.created", "response.queued", "response.in_progress", "keepalive", "ping":
		return false, nil // these come from the server, whether or not the model is working
	}
	s.attempt.Heard()
	if e.fault != nil && string(e.kind) != "error" {
		return false, apicall.StreamFault(e.fault)
	}
	switch string(e.kind) {
	case "response.output_text.delta":
		return false, s.output.text(e.delta)
	case "response.output_item.done":
		return false, s.output.add(e.item)
	case "response.completed", "response.incomplete", "response.failed":
		err := s.end(e.response)
		return err == nil, err
	case "error":
		// The SDK's type has the error's fields in the event, while OpenAI and Azure also send them nested.
		if e.fault != nil {
			data = e.fault
		}
		s.attempt.Fail(apicall.StreamFault(data))
	case "response.refusal.delta":
		s.attempt.Fail(refused())
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		s.attempt.Reasoned()
	}
	// Not kept, but charged, so that a reply cannot go on without end.
	return false, s.attempt.Keep(len(e.delta))
}

func (e *event) field(d *jx.Decoder, key []byte) (err error) {
	switch kind := d.Next(); {
	case kind == jx.String && string(key) == "type":
		e.kind, err = d.StrAppend(e.kind)
	case kind == jx.String && string(key) == "delta":
		e.delta, err = d.StrAppend(e.delta)
	case string(key) == "item":
		e.item, err = d.Raw()
	case string(key) == "response":
		e.response, err = d.Raw()
	case kind != jx.Null && string(key) == "error":
		e.fault, err = d.Raw()
	default:
		err = d.Skip()
	}
	return err
}

func (s *responsesStream) end(response jx.Raw) error {
	var (
		status                string
		fault, items, details jx.Raw
	)
	// The response repeats the request's tools, which this skips at less cost than encoding/json.
	err := jx.DecodeBytes(response).ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		if d.Next() == jx.Null {
			return d.Null()
		}
		switch string(key) {
		case "status":
			status, err = d.Str()
		case "usage":
			err = readUsage(d, &s.attempt.Usage)
		case "error":
			fault, err = d.Raw()
		case "output":
			items, err = d.Raw()
		case "incomplete_details":
			details, err = d.Raw()
		default:
			err = d.Skip()
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case fault != nil, status == "failed", status == "cancelled", string(s.event.kind) == "response.failed": //nolint:misspell // the API's spelling
		return apicall.StreamFault(fault)
	case textField(details, "reason") == "content_filter":
		return apicall.Filtered.Because("the response is incomplete because of the content filter")
	}
	s.attempt.Truncated = status == "incomplete" || string(s.event.kind) == "response.incomplete"
	return s.output.finish(items)
}
