package gemini

import (
	"encoding/json"
	"errors"
	"strings"

	"google.golang.org/genai"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

type stream struct {
	attempt  *apicall.Attempt
	finished bool
}

func (s *stream) add(chunk *genai.GenerateContentResponse) error {
	s.attempt.Heard()
	s.count(chunk.UsageMetadata)
	if feedback := chunk.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
		return apicall.Filtered.Because("blockReason is " + string(feedback.BlockReason))
	}
	if len(chunk.Candidates) == 0 || chunk.Candidates[0] == nil {
		return nil
	}
	candidate := chunk.Candidates[0]
	if candidate.Content != nil {
		for _, part := range candidate.Content.Parts {
			if err := s.addPart(part); err != nil {
				return err
			}
		}
	}
	return s.finish(candidate.FinishReason)
}

func (s *stream) addPart(part *genai.Part) error {
	if part == nil {
		return nil
	}
	if err := s.attempt.Keep(len(part.ThoughtSignature)); err != nil {
		return err
	}
	if function := part.FunctionCall; function != nil {
		arguments, _ := json.Marshal(function.Args) // it was decoded from JSON
		call, err := s.attempt.WholeCall(function.ID, function.Name, arguments)
		if err == nil && (function.ID != "" || part.ThoughtSignature != nil) {
			call.Opaque = opaque{ID: function.ID, Signature: part.ThoughtSignature}
		}
		return err
	}
	if part.ThoughtSignature != nil {
		s.attempt.Opaque = opaque{Signature: part.ThoughtSignature}
	}
	if part.Thought {
		// Not kept, but charged, so that reasoning cannot go on without end.
		return s.attempt.Keep(len(part.Text))
	}
	return s.attempt.Text([]byte(part.Text))
}

func (s *stream) count(usage *genai.GenerateContentResponseUsageMetadata) {
	if usage != nil {
		s.attempt.Usage = content.Usage{
			Input:  int64(usage.PromptTokenCount) + int64(usage.ToolUsePromptTokenCount),
			Output: int64(usage.CandidatesTokenCount) + int64(usage.ThoughtsTokenCount),
		}
	}
}

func (s *stream) finish(reason genai.FinishReason) error {
	detail := "finishReason is " + string(reason)
	switch reason {
	case "", genai.FinishReasonUnspecified:
		return nil
	case genai.FinishReasonStop:
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		s.attempt.Truncated = true
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonUnexpectedToolCall, genai.FinishReasonTooManyToolCalls:
		return apicall.BadCall.Because(detail)
	case genai.FinishReasonOther, genai.FinishReasonMalformedResponse:
		return apicall.Unavailable.Because(detail)
	case genai.FinishReasonMissingThoughtSignature:
		return apicall.Rejected.Because(detail)
	default: // the many reasons that are left each name a filter
		return apicall.Filtered.Because(detail)
	}
	s.finished = true
	s.attempt.Completed()
	return nil
}

func streamFault(err error) error {
	if reported, ok := errors.AsType[genai.APIError](err); ok {
		value, _ := json.Marshal(reported) // it was decoded from JSON
		return apicall.StreamFault(value)
	}
	// The SDK parses half an event as if it were whole.
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && strings.HasPrefix(syntax.Error(), "unexpected end") {
		return apicall.CutShort()
	}
	return err
}
