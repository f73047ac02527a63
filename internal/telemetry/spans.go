package telemetry

import (
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0" // the last version that has the GenAI conventions
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/content"
)

// Attributes for what the conventions do not name.
const (
	bindingKey   = attribute.Key("aura.binding")
	outcomeKey   = attribute.Key("aura.outcome")
	tenantKey    = attribute.Key("aura.tenant")
	taskKey      = attribute.Key("aura.task.id")
	stateKey     = attribute.Key("aura.task.state")
	endingKey    = attribute.Key("aura.turn.ending")
	takenOverKey = attribute.Key("aura.turn.taken_over")
	usdKey       = attribute.Key("aura.usage.usd")
	sourceKey    = attribute.Key("aura.tool.source")
)

// markFailed describes a failure only by what its caller is shown too. The rest of an error may quote a
// provider or a URL, and is in the logs under the trace's id.
func markFailed(span trace.Span, kind string, err error) {
	var reason string
	if failure, ok := errors.AsType[*content.Failure](err); ok {
		reason = cut(failure.Reason, defaultContentBytes)
	}
	span.SetAttributes(semconv.ErrorTypeKey.String(kind))
	span.SetStatus(codes.Error, reason)
}

func setUsage(span trace.Span, usage content.Usage) {
	if usage != (content.Usage{}) {
		span.SetAttributes(semconv.GenAIUsageInputTokensKey.Int64(usage.Input), semconv.GenAIUsageOutputTokensKey.Int64(usage.Output))
	}
	if usage.CachedInput > 0 || usage.CacheWrite > 0 {
		span.SetAttributes(semconv.GenAIUsageCacheReadInputTokensKey.Int64(usage.CachedInput), semconv.GenAIUsageCacheCreationInputTokensKey.Int64(usage.CacheWrite))
	}
	if usage.USD > 0 {
		span.SetAttributes(usdKey.Float64(usage.USD))
	}
}
