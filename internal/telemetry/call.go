package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// callee is a model, a tool server or a peer, as one agent calls it.
type callee struct {
	*Telemetry
	series      *resolved[callKey, timedSeries]
	agent, name string
}

func (c *callee) key(outcome string) callKey {
	label := c.agentLabel(c.agent)
	if label == "" { // so that a call which outlasts its agent leaves no series behind
		return callKey{outcome: outcome}
	}
	return callKey{label, c.privateLabel(c.name), outcome}
}

// finish records a call, and ends its span unless that is nil.
func (c *callee) finish(span trace.Span, began time.Time, outcome string, err error) {
	c.series.get(c.key(outcome)).record(time.Since(began).Seconds())
	if span == nil {
		return
	}
	span.SetAttributes(outcomeKey.String(outcome))
	if outcome == outcomeError {
		markFailed(span, outcome, err)
	}
	span.End()
}

const (
	outcomeOK    = "ok"
	outcomeError = "error"
	// outcomeCanceled is a call that the gateway cut off, which is no failure of the callee's.
	outcomeCanceled = "canceled"
)

func outcomeOf(ctx context.Context, failed bool) string {
	switch {
	case !failed:
		return outcomeOK
	case ctx.Err() != nil:
		return outcomeCanceled
	default:
		return outcomeError
	}
}
