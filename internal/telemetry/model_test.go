package telemetry

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

type refusing content.Usage

func (r refusing) Stream(context.Context, *provider.Request, func(string) error) (*provider.Reply, error) {
	return nil, &content.Failure{Kind: content.Filtered, Usage: content.Usage(r)}
}

func TestTokensAndCostAreInMetricsAndSpans(t *testing.T) {
	t.Parallel()
	measured, inner := newIdle()
	spans := tracetest.NewSpanRecorder()
	measured.tracer = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test")
	usage, price := content.Usage{Input: 1000, CachedInput: 700, CacheWrite: 200, Output: 10}, content.Price{Input: 1000, CachedInput: 100, CacheWrite: 1250, Output: 8000}
	inner.reply.Usage, inner.reply.Retried = content.Usage{Input: 900, CachedInput: 700, CacheWrite: 200, Output: 10}, content.Usage{Input: 100}

	report := newReport(price.Apply(usage))
	ctx := measured.TurnStarted(t.Context(), report)
	for _, model := range []provider.Model{inner, refusing(usage)} {
		_, _ = measured.Model("helper", &config.LLM{Model: "big", Price: &price}, model).Stream(ctx, &provider.Request{}, nil)
	}
	measured.TurnEnded(ctx, report)

	wantSeries(t, measured, `aura_model_tokens_total{agent="helper",kind="input",model="big"} 2000`)
	wantSeries(t, measured, `aura_model_cost_usd_total{agent="helper",model="big"} 1`)
	want := map[string]any{
		"gen_ai.usage.input_tokens": int64(1000), "gen_ai.usage.cache_read.input_tokens": int64(700),
		"gen_ai.usage.cache_creation.input_tokens": int64(200), "gen_ai.usage.output_tokens": int64(10), "aura.usage.usd": 0.5,
	}
	var got []map[string]any
	for _, span := range spans.Ended() {
		values := map[string]any{}
		for _, attribute := range span.Attributes() {
			if key := string(attribute.Key); want[key] != nil {
				values[key] = attribute.Value.AsInterface()
			}
		}
		got = append(got, values)
	}
	if diff := cmp.Diff([]map[string]any{want, want, want}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
