package gemini

import (
	"encoding/json"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// chunk holds the fields that matter of an event.
type chunk struct {
	Candidates []struct {
		Content      struct{ Parts []part }
		FinishReason string
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  struct {
		PromptTokenCount, ToolUsePromptTokenCount, CachedContentTokenCount int64
		CandidatesTokenCount, ThoughtsTokenCount                           int64
	}
	Error *json.RawMessage
}

type part struct {
	Text             string
	Thought          bool
	ThoughtSignature string
	FunctionCall     *struct {
		ID, Name string
		Args     json.RawMessage
	}
}

type stream struct {
	attempt *apicall.Attempt
	// finished says that the message is complete. Token counts may follow, and no event is marked as the last.
	finished bool
}

func (s *stream) event(data []byte) (last bool, err error) {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return false, err
	}
	s.count(&c)
	if s.finished {
		return false, nil
	}
	s.attempt.Heard()
	switch {
	case c.Error != nil:
		return false, apicall.StreamFault(*c.Error)
	case c.PromptFeedback.BlockReason != "":
		return false, apicall.Filtered.Because("blockReason is " + c.PromptFeedback.BlockReason)
	case len(c.Candidates) == 0:
		return false, nil
	}
	for _, part := range c.Candidates[0].Content.Parts {
		if err := s.add(&part); err != nil {
			return false, err
		}
	}
	return false, s.finish(c.Candidates[0].FinishReason)
}

func (s *stream) add(part *part) error {
	if err := s.attempt.Keep(len(part.ThoughtSignature)); err != nil {
		return err
	}
	if function := part.FunctionCall; function != nil {
		call, err := s.attempt.WholeCall(function.ID, function.Name, function.Args)
		if err == nil && (function.ID != "" || part.ThoughtSignature != "") {
			call.Opaque = opaque{ID: function.ID, Signature: part.ThoughtSignature}
		}
		return err
	}
	if part.ThoughtSignature != "" {
		s.attempt.Opaque = opaque{Signature: part.ThoughtSignature}
	}
	if part.Thought {
		// Not kept, but charged, so that reasoning cannot go on without end.
		return s.attempt.Keep(len(part.Text))
	}
	return s.attempt.Text([]byte(part.Text))
}

// count takes running totals, which a chunk may lack. The prompt's includes what was cached.
func (s *stream) count(c *chunk) {
	counts := &c.UsageMetadata
	usage := content.Usage{
		Input: counts.PromptTokenCount + counts.ToolUsePromptTokenCount, CachedInput: counts.CachedContentTokenCount,
		Output: counts.CandidatesTokenCount + counts.ThoughtsTokenCount,
	}
	if usage.Total() > 0 {
		s.attempt.Usage = usage
	}
}

func (s *stream) finish(reason string) error {
	if reason == "" || reason == "FINISH_REASON_UNSPECIFIED" {
		return nil
	}
	detail := "finishReason is " + reason
	switch reason {
	case "STOP":
	case "MAX_TOKENS", "CONTINUATION":
		s.attempt.Truncated = true
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		return apicall.BadCall.Because(detail)
	case "OTHER", "MALFORMED_RESPONSE":
		return apicall.Unavailable.Because(detail)
	case "MISSING_THOUGHT_SIGNATURE":
		return apicall.StaleThoughts.Because(detail)
	case "PUP_LIMITED_DISABLED": // the account is suspended
		return apicall.Unauthorized.Because(detail)
	default: // the many reasons that are left each name a filter
		return apicall.Filtered.Because(detail)
	}
	s.finished = true
	s.attempt.Completed()
	return nil
}
