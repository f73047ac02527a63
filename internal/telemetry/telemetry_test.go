package telemetry

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/turn"
)

// idle stands for everything that is decorated, and does no work, so that only the decoration is measured.
type idle struct {
	store.Store
	info             agent.Info
	tools            []*tools.Tool
	reply            provider.Reply
	canceled, closed bool
}

func (i *idle) Info() *agent.Info                                   { return &i.info }
func (*idle) Run(context.Context, agent.Turn) (task.Outcome, error) { return task.Outcome{}, nil }
func (i *idle) Cancel(context.Context, agent.Turn)                  { i.canceled = true }
func (i *idle) Close() error                                        { i.closed = true; return nil }
func (*idle) Name() string                                          { return "source" }
func (*idle) ForwardedHeaders() []string                            { return nil }
func (*idle) Backend() string                                       { return "memory" }
func (*idle) Write(context.Context, *store.Write) (bool, error)     { return false, nil }

func (*idle) Admit(context.Context, *store.Admission) (store.Admitted, error) {
	return store.Admitted{}, nil
}

func (i *idle) Tools(context.Context, *task.Request) ([]*tools.Tool, error) { return i.tools, nil }

func (i *idle) Stream(context.Context, *provider.Request, func(string) error) (*provider.Reply, error) {
	return &i.reply, nil
}

func newIdle() (*Telemetry, *idle) {
	t := New(Options{Private: true, Logger: slog.New(slog.DiscardHandler)})
	inner := &idle{info: agent.Info{ID: "helper"}, tools: []*tools.Tool{
		{Name: "one", Call: func(context.Context, tools.Invocation) tools.Result { return tools.Result{} }},
	}}
	t.SetAgents([]agent.Agent{inner})
	return t, inner
}

func newReport(usage content.Usage) *turn.Report {
	return &turn.Report{
		Request: &task.Request{Key: task.Key{Caller: task.Caller{Tenant: "acme"}}}, Agent: "helper", Began: time.Now(), FirstOutput: time.Now(),
		State: a2a.TaskStateCompleted, Ending: turn.Settled, Usage: usage,
	}
}

// recordSend returns a function that records all that one send to a model agent does.
func recordSend(t *Telemetry, inner *idle) func() {
	model, tasks := t.Model("helper", &config.LLM{Provider: "demo"}, inner), t.Store(inner)
	header, write, report := http.Header{"Accept": {"*/*"}}, &store.Write{}, newReport(content.Usage{Input: 3, Output: 4})
	return func() {
		ctx := t.RequestStarted(context.Background(), header)
		_, _ = tasks.Admit(ctx, nil)
		ctx = t.TurnStarted(ctx, report)
		_, _ = model.Stream(ctx, nil, nil)
		_, _ = tasks.Write(ctx, write)
		t.TurnEnded(ctx, report)
		t.RequestEnded(ctx, "jsonrpc", "SendMessage", "OK", report.Request.Caller, time.Millisecond)
	}
}

func wantSeries(t *testing.T, measured *Telemetry, line string) {
	t.Helper()
	reply := httptest.NewRecorder()
	measured.Metrics().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if !strings.Contains(reply.Body.String(), line+"\n") {
		t.Errorf("no line %s in\n%s", line, reply.Body)
	}
}

func TestRecordingAllocatesNothing(t *testing.T) {
	measured, inner := newIdle()
	send, source, remote := recordSend(measured, inner), measured.ToolServer("helper", inner), measured.Remote(inner)
	allocations := testing.AllocsPerRun(99, func() {
		send()
		measured.StreamsChanged("rest", 1)
		offered, _ := source.Tools(t.Context(), nil)
		offered[0].Call(t.Context(), tools.Invocation{})
		_, _ = remote.Run(t.Context(), nil)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	wantSeries(t, measured, `aura_tokens_total{agent="helper",direction="output",tenant="acme"} 400`)
}

func BenchmarkRecordSend(b *testing.B) {
	send := recordSend(newIdle())
	b.ReportAllocs()
	for b.Loop() {
		send()
	}
}

func TestToolsAreCopiedOnlyWhenTheyChange(t *testing.T) {
	measured, inner := newIdle()
	source := measured.ToolServer("helper", inner)
	first, _ := source.Tools(t.Context(), nil)
	if again, _ := source.Tools(t.Context(), nil); !slices.Equal(first, again) {
		t.Error("the same tools were copied again")
	}
	inner.tools = []*tools.Tool{inner.tools[0], {Name: "two"}}
	if changed, _ := source.Tools(t.Context(), nil); len(changed) != 2 || changed[1].Name != "two" {
		t.Errorf("a new tool is missing from %v", changed)
	}
}

func TestARemoteAgentStillCancelsAndCloses(t *testing.T) {
	measured, inner := newIdle()
	remote := measured.Remote(inner)
	remote.(agent.Canceler).Cancel(t.Context(), nil)
	if err := remote.(io.Closer).Close(); err != nil || !inner.canceled || !inner.closed {
		t.Errorf("canceled %v, closed %v, error %v", inner.canceled, inner.closed, err)
	}
}

func TestANegativeTokenCountIsIgnored(t *testing.T) {
	measured, _ := newIdle()
	measured.TurnEnded(t.Context(), newReport(content.Usage{Input: -5}))
	wantSeries(t, measured, `aura_tokens_total{agent="helper",direction="input",tenant="acme"} 0`)
}

func TestAnAgentThatComesBackIsCountedAgain(t *testing.T) {
	measured, inner := newIdle()
	send := recordSend(measured, inner)
	send()
	measured.SetAgents(nil)
	measured.SetAgents([]agent.Agent{inner})
	send()
	wantSeries(t, measured, `aura_model_calls_total{agent="helper",model="demo",outcome="ok"} 1`)
}

func TestTraceSettings(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4317 "
	for environment, want := range map[string]struct {
		traceSettings
		warning string
	}{
		"OTEL_RECORD_CONTENT=true": {},
		endpoint:                   {traceSettings: traceSettings{protocolGRPC, 0}},
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://127.0.0.1/v1/traces":                               {traceSettings: traceSettings{protocolGRPC, 0}},
		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:4317":                                                   {warning: "tracing is off"},
		endpoint + "OTEL_SDK_DISABLED=TRUE":                                                            {},
		endpoint + "OTEL_SDK_DISABLED=1":                                                               {traceSettings: traceSettings{protocolGRPC, 0}},
		endpoint + "OTEL_TRACES_EXPORTER=none":                                                         {},
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf": {traceSettings: traceSettings{protocolHTTP, 0}},
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=pigeon":                                                {traceSettings{protocolGRPC, 0}, "using grpc"},
		endpoint + "OTEL_RECORD_CONTENT=true":                                                          {traceSettings: traceSettings{protocolGRPC, 1000}},
		endpoint + "OTEL_RECORD_CONTENT=1 OTEL_CONTENT_MAX_LENGTH=12":                                  {traceSettings: traceSettings{protocolGRPC, 12}},
		endpoint + "OTEL_RECORD_CONTENT=1 OTEL_CONTENT_MAX_LENGTH=-1":                                  {traceSettings{protocolGRPC, 1000}, "using the default"},
	} {
		t.Run(environment, func(t *testing.T) {
			for pair := range strings.FieldsSeq(environment) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			var log strings.Builder
			got := readTraceSettings(slog.New(slog.NewTextHandler(&log, nil)))
			if got != want.traceSettings || !strings.Contains(log.String(), want.warning) || want.warning == "" && log.Len() > 0 {
				t.Errorf("got %+v and log %q, want %+v", got, log.String(), want)
			}
		})
	}
}
