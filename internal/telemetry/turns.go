package telemetry

import (
	"context"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/turn"
)

// TurnStarted opens the turn's span, which may outlast its request's.
func (t *Telemetry) TurnStarted(ctx context.Context, report *turn.Report) context.Context {
	t.metrics.running.Inc()
	if report.TakenOver && !report.Resumed {
		t.metrics.claimed.Inc()
	}
	if t.tracer != nil {
		ctx, _ = t.tracer.Start(ctx, "invoke_agent "+report.Agent, trace.WithAttributes(
			semconv.GenAIOperationNameInvokeAgent, semconv.GenAIProviderNameKey.String(serviceName), semconv.GenAIAgentName(report.Agent),
			semconv.GenAIConversationID(report.Request.ContextID), taskKey.String(string(report.Request.ID)),
			tenantKey.String(report.Request.Tenant), takenOverKey.Bool(report.TakenOver),
		))
	}
	return ctx
}

// TurnEnded records a turn.
func (t *Telemetry) TurnEnded(ctx context.Context, report *turn.Report) {
	m := t.metrics
	m.running.Dec()
	series := m.turns.get(turnKey{t.agentLabel(report.Agent), t.tenantLabel(report.Request.Tenant), report.State, report.Ending})
	series.record(time.Since(report.Began).Seconds())
	series.input.Add(float64(max(report.Usage.Input, 0))) // a provider's count is not to be trusted, and a counter cannot fall
	series.output.Add(float64(max(report.Usage.Output, 0)))
	series.usd.Add(max(report.Usage.USD, 0))
	if !report.FirstOutput.IsZero() && !report.TakenOver {
		series.firstToken.Observe(report.FirstOutput.Sub(report.Began).Seconds())
	}
	switch report.Ending {
	case turn.HandedOver:
		m.released.Inc()
	case turn.Lost:
		m.lost.Inc()
	}
	if t.tracer == nil {
		return
	}
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(stateKey.String(stateName(report.State)), endingKey.String(string(report.Ending)))
	setUsage(span, report.Usage)
	if report.State == a2a.TaskStateFailed || report.Ending == turn.Lost {
		markFailed(span, string(report.Ending), report.Cause)
	}
	span.End()
}
