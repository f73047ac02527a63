package telemetry

import (
	"context"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/task"
)

// serverFaults are the outcomes that are the gateway's failure and not its caller's.
var serverFaults = []string{"INTERNAL_ERROR", "UNAVAILABLE", "AGENT_FAILED", "TIMED_OUT"}

// RequestStarted joins the caller's trace, if it has one.
func (t *Telemetry) RequestStarted(ctx context.Context, header http.Header) context.Context {
	ctx = extract(ctx, header)
	if t.tracer != nil {
		ctx, _ = t.tracer.Start(ctx, "request", trace.WithSpanKind(trace.SpanKindServer))
	}
	return ctx
}

// RequestEnded records a request.
func (t *Telemetry) RequestEnded(ctx context.Context, binding, method, outcome string, caller task.Caller, elapsed time.Duration) {
	tenant := t.tenantLabel(caller.Tenant)
	t.metrics.requests.get(requestKey{binding, method, outcome, tenant}).record(elapsed.Seconds())
	if slices.Contains(refusals, outcome) {
		t.metrics.refusals.get(refusalKey{outcome, tenant}).Inc()
	}
	// Probes and scrapes would drown the traces. A span that never ends is never exported.
	if t.tracer == nil || method == "health" || method == "ready" || method == "metrics" {
		return
	}
	span := trace.SpanFromContext(ctx)
	span.SetName(method) // a JSON-RPC method is known only once the body is read
	span.SetAttributes(bindingKey.String(binding), outcomeKey.String(outcome), tenantKey.String(caller.Tenant))
	if slices.Contains(serverFaults, outcome) {
		markFailed(span, outcome, nil)
	}
	span.End()
}

// StreamsChanged counts open streams.
func (t *Telemetry) StreamsChanged(binding string, by int) {
	t.metrics.streams.get(binding).Add(float64(by))
}
