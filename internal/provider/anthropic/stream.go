package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/claude"
)

// event holds the fields that matter of any event.
type event struct {
	Type    string          `json:"type"`
	Index   int             `json:"index"`
	Block   piece           `json:"content_block"`
	Delta   piece           `json:"delta"`
	Usage   usage           `json:"usage"`
	Error   json.RawMessage `json:"error"`
	Message struct {
		Usage usage `json:"usage"`
	} `json:"message"`
}

// piece is the start of a content block, or a delta.
type piece struct {
	Type        string          `json:"type"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Text        string          `json:"text"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	StopReason  string          `json:"stop_reason"`
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

type stream struct {
	attempt *apicall.Attempt
	calls   map[int]*apicall.Call
	usage   usage
}

func (s *stream) event(data []byte) (last bool, err error) {
	var e event
	err = json.Unmarshal(data, &e)
	// llama-server sends an error's own fields in place of an event. Its type is read though its message does not fit.
	if strings.HasSuffix(e.Type, "_error") {
		return false, apicall.StreamFault(data)
	}
	if err != nil {
		return false, err
	}
	if e.Type != "ping" {
		s.attempt.Heard()
	}
	switch e.Type {
	case "message_start":
		s.count(e.Message.Usage)
	case "content_block_start":
		err = s.add(e.Index, &e.Block)
	case "content_block_delta":
		err = s.add(e.Index, &e.Delta)
	case "message_delta":
		s.count(e.Usage)
		if fault := s.stop(e.Delta.StopReason); fault != nil {
			return false, fault
		}
	case "error":
		err = apicall.StreamFault(e.Error)
	}
	return e.Type == "message_stop", err
}

func (s *stream) add(index int, p *piece) error {
	switch p.Type {
	case "text", "text_delta":
		return s.attempt.Text([]byte(p.Text))
	case "thinking", "thinking_delta", "signature_delta", "redacted_thinking":
		return s.attempt.Think(index, apicall.Thought{Text: p.Thinking, Signature: p.Signature, Redacted: []byte(p.Data)})
	case "tool_use":
		call, err := s.attempt.StartCall(p.ID, p.Name)
		s.calls[index] = call
		// Anthropic opens a call with an empty input; some compatible servers send all of it here.
		var input map[string]json.RawMessage
		if err == nil && json.Unmarshal(p.Input, &input) == nil && len(input) > 0 {
			return s.attempt.Arguments(call, p.Input)
		}
		return err
	case "input_json_delta":
		if call := s.calls[index]; call != nil {
			return s.attempt.Arguments(call, []byte(p.PartialJSON))
		}
	}
	return nil
}

// count takes running totals, of which an event may carry only some.
func (s *stream) count(u usage) {
	s.usage = usage{
		Input: max(s.usage.Input, u.Input), CacheWrite: max(s.usage.CacheWrite, u.CacheWrite),
		CacheRead: max(s.usage.CacheRead, u.CacheRead), Output: max(s.usage.Output, u.Output),
	}
	s.attempt.Usage = content.Usage{
		Input:       s.usage.Input + s.usage.CacheWrite + s.usage.CacheRead,
		CachedInput: s.usage.CacheRead, CacheWrite: s.usage.CacheWrite, Output: s.usage.Output,
	}
}

func (s *stream) stop(reason string) *apicall.Fault {
	switch reason {
	case "max_tokens", "pause_turn":
		s.attempt.Truncated = true
	case "model_context_window_exceeded":
		return claude.WindowFilled(s.attempt)
	case "refusal":
		return apicall.Filtered.Because("stop_reason is refusal")
	case "schema_enforcement_failed":
		return apicall.BadCall.Because("stop_reason is schema_enforcement_failed")
	}
	return nil
}
