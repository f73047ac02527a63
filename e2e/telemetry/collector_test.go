package telemetry_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/aura-gateway/aura/internal/testkit"
)

// collector receives OTLP over gRPC and HTTP on one port.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	url string

	mu    sync.Mutex
	spans []span
}

type span struct {
	*tracepb.Span
	// label is the service and the span's name, as in "aura: chat test-model".
	label      string
	attributes map[string]string
}

func startCollector(t *testing.T) *collector {
	t.Helper()
	c, service, mux := &collector{}, grpc.NewServer(), http.NewServeMux()
	otlp.RegisterTraceServiceServer(service, c)
	mux.Handle("/", service)
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, r *http.Request) {
		var export otlp.ExportTraceServiceRequest
		if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &export) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		_, _ = c.Export(r.Context(), &export)
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *collector) Export(_ context.Context, export *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, batch := range export.ResourceSpans {
		for _, scope := range batch.ScopeSpans {
			for _, s := range scope.Spans {
				c.spans = append(c.spans, span{s, flatten(batch.Resource.Attributes)["service.name"] + ": " + s.Name, flatten(s.Attributes)})
			}
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

func flatten(attributes []*commonpb.KeyValue) map[string]string {
	flat := map[string]string{}
	for _, a := range attributes {
		switch value := a.Value.Value.(type) {
		case *commonpb.AnyValue_IntValue:
			flat[a.Key] = fmt.Sprint(value.IntValue)
		case *commonpb.AnyValue_ArrayValue:
			flat[a.Key] = value.ArrayValue.Values[0].GetStringValue()
		default:
			flat[a.Key] = a.Value.GetStringValue()
		}
	}
	return flat
}

// env makes a gateway export here at once.
func (c *collector) env(more ...string) []string {
	return append([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.url, "OTEL_BSP_SCHEDULE_DELAY=10"}, more...)
}

// tracer makes spans for a service that the test plays.
func (c *collector) tracer(t *testing.T, service string) trace.Tracer {
	t.Helper()
	exporter, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(c.url+"/v1/traces"))
	if err != nil {
		t.Fatal(err)
	}
	return sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter),
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", service)))).Tracer("test")
}

func (c *collector) all() []span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// await waits for a chain of spans in one trace, each the parent of the next, and returns the last.
func (c *collector) await(t *testing.T, chain ...string) (found span) {
	t.Helper()
	testkit.Eventually(t, "the spans "+strings.Join(chain, " > "), func() bool {
		spans := c.all()
		at := slices.IndexFunc(spans, func(s span) bool { return endsChain(spans, s, chain) })
		if at >= 0 {
			found = spans[at]
		}
		return at >= 0
	})
	return found
}

func endsChain(spans []span, s span, chain []string) bool {
	last := len(chain) - 1
	return s.label == chain[last] && (last == 0 || slices.ContainsFunc(spans, func(parent span) bool {
		return slices.Equal(parent.TraceId, s.TraceId) && slices.Equal(parent.SpanId, s.ParentSpanId) && endsChain(spans, parent, chain[:last])
	}))
}

func (s span) traceparent() string {
	return "00-" + hex.EncodeToString(s.TraceId) + "-" + hex.EncodeToString(s.SpanId) + "-01"
}

func (s span) want(t *testing.T, attributes map[string]string) {
	t.Helper()
	for key, value := range attributes {
		if s.attributes[key] != value {
			t.Errorf("%s has %s = %q, want %q", s.label, key, s.attributes[key], value)
		}
	}
}
