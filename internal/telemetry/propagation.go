package telemetry

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Baggage is not propagated: it is the caller's own data, and only mapped headers go to third parties.
var propagator propagation.TraceContext

func extract(ctx context.Context, header http.Header) context.Context {
	if _, traced := header["Traceparent"]; !traced {
		return ctx
	}
	return propagator.Extract(ctx, propagation.HeaderCarrier(header))
}

// Transport sends the trace of each request's context along, whether or not spans are made here.
func Transport(next http.RoundTripper) http.RoundTripper { return tracedTransport{next} }

type tracedTransport struct{ next http.RoundTripper }

// CloseIdleConnections is what http.Client looks for in its transport.
func (t tracedTransport) CloseIdleConnections() {
	(&http.Client{Transport: t.next}).CloseIdleConnections()
}

func (t tracedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if ctx := request.Context(); trace.SpanContextFromContext(ctx).IsValid() {
		request = request.Clone(ctx) // a RoundTripper may not change its caller's request
		propagator.Inject(ctx, propagation.HeaderCarrier(request.Header))
	}
	return t.next.RoundTrip(request)
}
