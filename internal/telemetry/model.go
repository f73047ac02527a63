package telemetry

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

// providerNames are the conventions' names for providers, where they differ from ours.
var providerNames = map[string]string{
	config.ProviderGemini:  semconv.GenAIProviderNameGCPGemini.Value.AsString(),
	config.ProviderBedrock: semconv.GenAIProviderNameAWSBedrock.Value.AsString(),
}

type measuredModel struct {
	callee
	next       provider.Model
	attributes []attribute.KeyValue
	price      content.Price
}

// Model measures the calls of an agent's model. A call includes its retries.
func (t *Telemetry) Model(agentID string, llm *config.LLM, model provider.Model) provider.Model {
	name := cmp.Or(llm.Model, llm.Provider)
	attributes := []attribute.KeyValue{
		semconv.GenAIOperationNameChat, semconv.GenAIProviderNameKey.String(cmp.Or(providerNames[llm.Provider], llm.Provider)),
		semconv.GenAIRequestModel(name), semconv.GenAIRequestStream(true),
	}
	if llm.MaxTokens > 0 {
		attributes = append(attributes, semconv.GenAIRequestMaxTokensKey.Int64(llm.MaxTokens))
	}
	if llm.Temperature != nil {
		attributes = append(attributes, semconv.GenAIRequestTemperature(*llm.Temperature))
	}
	return &measuredModel{callee{t, &t.metrics.models, agentID, name}, model, attributes, llm.Cost()}
}

func (m *measuredModel) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	ctx, span := m.startSpan(ctx)
	began := time.Now()
	reply, err := m.next.Stream(ctx, request, onText)
	m.report(ctx, span, began, request, reply, err)
	return reply, err
}

// startSpan gives no span unless tracing is on.
func (m *measuredModel) startSpan(ctx context.Context) (context.Context, trace.Span) {
	if m.tracer == nil {
		return ctx, nil
	}
	return m.tracer.Start(ctx, "chat "+m.name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(m.attributes...))
}

func (m *measuredModel) report(ctx context.Context, span trace.Span, began time.Time, request *provider.Request, reply *provider.Reply, err error) {
	usage := m.price.Apply(provider.Billed(reply, err))
	m.metrics.modelUsage.get(m.key("")).record(usage)
	if span != nil && span.IsRecording() {
		setUsage(span, usage)
		m.describe(span, request, reply)
	}
	m.finish(span, began, outcomeOf(ctx, err != nil), err)
}

func (m *measuredModel) describe(span trace.Span, request *provider.Request, reply *provider.Reply) {
	limit := m.traces.contentBytes
	if limit > 0 {
		span.SetAttributes(semconv.GenAIInputMessagesKey.String(encodeMessages(request.Messages, "", limit)))
	}
	if reply == nil {
		return
	}
	reason := "stop"
	if reply.Truncated {
		reason = "length"
	} else if len(reply.Message.Calls) > 0 {
		reason = "tool_call"
	}
	span.SetAttributes(semconv.GenAIResponseFinishReasons(reason))
	if limit > 0 {
		span.SetAttributes(semconv.GenAIOutputMessagesKey.String(encodeMessages([]content.Message{reply.Message}, reason, limit)))
	}
}
