package bedrock

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/claude"
)

type stream struct {
	attempt *apicall.Attempt
	calls   map[int32]*apicall.Call
	// stopped says that the message is complete. Token counts follow it.
	stopped bool
}

func (s *stream) add(event types.ConverseStreamOutput) (err error) {
	s.attempt.Heard()
	switch event := event.(type) {
	case *types.ConverseStreamOutputMemberContentBlockStart:
		if start, ok := event.Value.Start.(*types.ContentBlockStartMemberToolUse); ok {
			index := aws.ToInt32(event.Value.ContentBlockIndex)
			s.calls[index], err = s.attempt.StartCall(aws.ToString(start.Value.ToolUseId), aws.ToString(start.Value.Name))
		}
	case *types.ConverseStreamOutputMemberContentBlockDelta:
		err = s.addDelta(aws.ToInt32(event.Value.ContentBlockIndex), event.Value.Delta)
	case *types.ConverseStreamOutputMemberMessageStop:
		s.stopped = true
		if fault := s.stop(event.Value.StopReason); fault != nil {
			s.attempt.Fail(fault)
		}
	case *types.ConverseStreamOutputMemberMetadata:
		if usage := event.Value.Usage; usage != nil {
			s.attempt.Usage = content.Usage{
				Input:       tokens(usage.InputTokens) + tokens(usage.CacheReadInputTokens) + tokens(usage.CacheWriteInputTokens),
				CachedInput: tokens(usage.CacheReadInputTokens), CacheWrite: tokens(usage.CacheWriteInputTokens),
				Output: tokens(usage.OutputTokens),
			}
		}
		if s.stopped {
			s.attempt.Completed()
		}
	}
	return err
}

func tokens(count *int32) int64 { return int64(aws.ToInt32(count)) }

func (s *stream) addDelta(index int32, delta types.ContentBlockDelta) error {
	switch delta := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		return s.attempt.Text([]byte(delta.Value))
	case *types.ContentBlockDeltaMemberToolUse:
		if call := s.calls[index]; call != nil {
			return s.attempt.Arguments(call, []byte(aws.ToString(delta.Value.Input)))
		}
	case *types.ContentBlockDeltaMemberReasoningContent:
		var piece apicall.Thought
		switch reasoning := delta.Value.(type) {
		case *types.ReasoningContentBlockDeltaMemberText:
			piece.Text = reasoning.Value
		case *types.ReasoningContentBlockDeltaMemberSignature:
			piece.Signature = reasoning.Value
		case *types.ReasoningContentBlockDeltaMemberRedactedContent:
			piece.Redacted = reasoning.Value
		}
		return s.attempt.Think(int(index), piece)
	}
	return nil
}

func (s *stream) stop(reason types.StopReason) *apicall.Fault {
	detail := "stopReason is " + string(reason)
	switch reason {
	case types.StopReasonMaxTokens:
		s.attempt.Truncated = true
	case types.StopReasonModelContextWindowExceeded:
		return claude.WindowFilled(s.attempt)
	case types.StopReasonContentFiltered, types.StopReasonGuardrailIntervened:
		return apicall.Filtered.Because(detail)
	case types.StopReasonMalformedToolUse:
		return apicall.BadCall.Because(detail)
	case types.StopReasonMalformedModelOutput:
		return apicall.Unavailable.Because(detail)
	}
	return nil
}

// statusOfException covers the exceptions in a stream that are not the server's own failure.
var statusOfException = map[string]int{
	"throttlingexception": http.StatusTooManyRequests,
	"validationexception": http.StatusBadRequest,
}

func streamFault(err error) error {
	if exception, ok := errors.AsType[smithy.APIError](err); ok {
		status := cmp.Or(statusOfException[strings.ToLower(exception.ErrorCode())], http.StatusInternalServerError)
		return apicall.StatusFault(status, exception.Error())
	}
	return err
}
