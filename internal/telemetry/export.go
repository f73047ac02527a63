package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

const (
	serviceName = "aura"
	// flushTime is all that a collector which is down can add to a shutdown.
	flushTime = time.Second
)

// StartTracing begins exporting spans, if the environment asks for it, and returns the function that
// flushes the last ones. It must come before anything is recorded. It does not wait for the collector.
func (t *Telemetry) StartTracing(ctx context.Context) (stop func(), err error) {
	var client otlptrace.Client
	switch t.traces.protocol {
	case protocolGRPC:
		client = otlptracegrpc.NewClient()
	case protocolHTTP, protocolJSON:
		client = otlptracehttp.NewClient() // it reads the encoding from the same variables
	default:
		return func() {}, nil
	}
	ctx, logger := context.WithoutCancel(ctx), t.options.Logger
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("the trace exporter: %w", err)
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(semconv.ServiceName(serviceName), semconv.ServiceVersion(t.options.Version)), resource.WithFromEnv())
	if err != nil {
		logger.Warn("part of OTEL_RESOURCE_ATTRIBUTES is ignored", "error", err)
	}
	// The batcher drops spans when its queue is full, so no request ever waits for the collector.
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithBatcher(loggedExporter{exporter, logger}))
	t.tracer = provider.Tracer("github.com/aura-gateway/aura", trace.WithSchemaURL(semconv.SchemaURL))
	logger.Info("exporting traces", "protocol", t.traces.protocol, "content", t.traces.contentBytes > 0)
	return func() {
		ctx, cancel := context.WithTimeout(ctx, flushTime)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			logger.Warn("the last spans were not exported", "error", err)
		}
	}, nil
}

// loggedExporter reports failures in our log. The SDK would hand them to a handler of the whole process.
type loggedExporter struct {
	sdktrace.SpanExporter
	logger *slog.Logger
}

func (e loggedExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.logger.Warn("spans were not exported", "spans", len(spans), "error", err)
	}
	return nil
}
