package telemetry_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const (
	traceID     = "0123456789abcdef0123456789abcdef"
	traceparent = "00-" + traceID + "-0123456789abcdef-01"
)

func TestOneTraceSpansClientGatewayToolServerAndPeer(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	peer := startDemo(t, c.env("OTEL_SERVICE_NAME=peer", "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"))
	toolTracer := c.tracer(t, "tools")
	s := startTeam(t, peer, mcptest.Options{Intercept: func(_ http.ResponseWriter, r *http.Request, seen mcptest.Request) bool {
		if seen.Method == "tools/call" {
			_, served := toolTracer.Start(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)), seen.Tool)
			served.End()
		}
		return false
	}}, testkit.Options{Env: c.env()})
	wantHealthy(t, s.client)

	ctx, root := c.tracer(t, "client").Start(t.Context(), "ask")
	s.client.Header = http.Header{}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(s.client.Header))
	task := s.client.Send(t, a2atest.TextIn("talk", "use echo ask ask_grpc parent"))
	s.client.With("X-Aura-Model", "front").Send(t, a2atest.Text("prompt-words"))
	root.End()

	request := []string{"client: ask", "aura: SendMessage"}
	inTurn := func(more ...string) span {
		return c.await(t, slices.Concat(request, []string{"aura: invoke_agent helper"}, more)...)
	}
	c.await(t, request...).want(t, map[string]string{"aura.binding": "jsonrpc", "aura.outcome": "OK", "aura.tenant": "default"})
	c.await(t, append(request, "aura: store admit")...).want(t, map[string]string{"db.system.name": "memory"})
	c.await(t, append(request, "aura: invoke_agent front", "aura: invoke_agent front", "peer: SendMessage")...)
	inTurn().want(t, map[string]string{
		"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper", "gen_ai.conversation.id": "talk",
		"aura.task.id": string(task.ID), "aura.task.state": "completed",
	})
	inTurn("aura: store write")
	inTurn("aura: execute_tool echo", "tools: echo")
	inTurn("aura: execute_tool echo").want(t, map[string]string{"gen_ai.tool.name": "echo", "gen_ai.tool.call.id": "call_echo", "aura.tool.source": "notes"})
	for _, tool := range []string{"ask", "ask_grpc"} {
		inTurn("aura: execute_tool "+tool, "peer: SendMessage", "peer: invoke_agent demo")
	}
	a2atest.WantAnswer(t, task, "tool-words|peer-words|peer-words|"+inTurn("aura: execute_tool parent").traceparent())

	chat := inTurn("aura: chat " + modeltest.Model)
	chat.want(t, map[string]string{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": modeltest.Model,
		"gen_ai.usage.input_tokens": "5", "gen_ai.usage.output_tokens": "4", "gen_ai.response.finish_reasons": "tool_call",
	})
	if got := s.model.Calls()[0].Header.Get("Traceparent"); got != chat.traceparent() || chat.Kind != tracepb.Span_SPAN_KIND_CLIENT {
		t.Errorf("the model got traceparent %q from %v", got, chat)
	}
	s.AwaitLog(t, regexp.MustCompile(fmt.Sprintf("task=%s .*trace_id=%s span_id=%s",
		regexp.QuoteMeta(string(task.ID)), root.SpanContext().TraceID(), hex.EncodeToString(inTurn().SpanId))))

	// Only now, since its spans have the same names as those of the first turn.
	a2atest.WantState(t, s.client.Send(t, a2atest.Text("fail")), a2a.TaskStateFailed)
	testkit.Eventually(t, "the failed turn's span", func() bool {
		return slices.ContainsFunc(c.all(), func(s span) bool {
			return s.attributes["aura.task.state"] == "failed" && s.Status.Code == tracepb.Status_STATUS_CODE_ERROR && s.Status.Message != ""
		})
	})
	for _, exported := range c.all() {
		wantAbsent(t, exported.label, exported.String(), "-words", modeltest.APIKey, modeltest.SystemPrompt, providerSecret, "127.0.0.1")
		if got := trace.TraceID(exported.TraceId); got != root.SpanContext().TraceID() {
			t.Errorf("%s is in a trace of its own", exported.label)
		}
	}
}

func wantHealthy(t *testing.T, client a2atest.Client) {
	t.Helper()
	for _, path := range []string{"/health", "/ready", "/metrics"} {
		fetch(t, client, path, http.StatusOK)
	}
}

func TestWithNoCollectorTheCallersTraceStillGoesOut(t *testing.T) {
	t.Parallel()
	peer := startDemo(t, nil)
	s := startTeam(t, peer, mcptest.Options{}, testkit.Options{})
	traced := s.client.With("Traceparent", traceparent).With("Tracestate", "vendor=1").With("Baggage", "private=1")
	a2atest.WantAnswer(t, traced.Send(t, a2atest.Text("use echo ask ask_grpc parent")), "tool-words|peer-words|peer-words|"+traceparent)
	for _, header := range []http.Header{s.model.Calls()[0].Header, s.tools.Requests("tools/call")[0].Header} {
		if header.Get("Traceparent") != traceparent || header.Get("Tracestate") != "vendor=1" || header.Get("Baggage") != "" {
			t.Errorf("the outbound headers are %v", header)
		}
	}
	peer.AwaitLog(t, regexp.MustCompile(`(?s)(msg=turn [^\n]*trace_id=`+traceID+`.*){2}`))

	for _, client := range []a2atest.Client{s.client, s.client.With("Traceparent", "not a trace")} {
		a2atest.WantAnswer(t, client.Send(t, a2atest.Text("use echo parent")), "tool-words|<nil>")
	}
	for _, header := range []http.Header{s.model.Calls()[2].Header, s.model.Calls()[4].Header, s.tools.Requests("tools/call")[1].Header} {
		if got := header.Get("Traceparent"); got != "" {
			t.Errorf("a turn with no trace sent %q", got)
		}
	}
}

func TestContentIsRecordedOnRequestAndCut(t *testing.T) {
	t.Parallel()
	c, model, tools := startCollector(t), startModel(t), mcptest.Start(t, mcptest.Options{})
	g := start(t, testkit.Options{
		Files: map[string]string{"config.toml": model.AgentTOML("helper") + tools.TOML("notes")},
		Env:   c.env("OTEL_RECORD_CONTENT=true", "OTEL_CONTENT_MAX_LENGTH=9"),
	})
	g.client.Send(t, a2atest.Text("ééééé and more"))
	chat := c.await(t, "aura: chat "+modeltest.Model)
	chat.want(t, map[string]string{
		"gen_ai.input.messages":  `[{"role":"user","parts":[{"type":"text","content":"éééé"}]}]`,
		"gen_ai.output.messages": `[{"role":"assistant","parts":[{"type":"text","content":"éééé"}],"finish_reason":"stop"}]`,
	})
	wantAbsent(t, chat.label, chat.String(), modeltest.SystemPrompt)
	g.client.Send(t, a2atest.Text("use echo"))
	c.await(t, "aura: execute_tool echo").want(t, map[string]string{"gen_ai.tool.call.arguments": `{"text":"`, "gen_ai.tool.call.result": "tool-word"})
}

func TestTheSamplerIsHeeded(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	g := startDemo(t, c.env("OTEL_TRACES_SAMPLER=parentbased_always_off"))
	g.client.Send(t, a2atest.Text("unsampled"))
	g.client.On(a2atest.GRPC).With("Traceparent", traceparent).Send(t, a2atest.Text("sampled"))
	c.await(t, "aura: SendMessage", "aura: invoke_agent demo")
	for _, exported := range c.all() {
		if hex.EncodeToString(exported.TraceId) != traceID {
			t.Errorf("%s was exported though it was not sampled", exported.label)
		}
	}
}

func TestACollectorThatNeverAnswersHoldsNothingUp(t *testing.T) {
	t.Parallel()
	reached := make(chan struct{}, 1)
	stuck := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case reached <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	t.Cleanup(stuck.Close)
	// With these timeouts, anything that waited for the collector would outlast the test's patience.
	g := startDemo(t, []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + strings.Replace(stuck.URL, "//", "//user:hunter2@", 1), "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
		"OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_BSP_MAX_QUEUE_SIZE=4", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1",
	})
	g.client.Send(t, a2atest.Text("first"))
	testkit.Receive(t, reached)
	for range 20 {
		a2atest.WantAnswer(t, g.client.Send(t, a2atest.Text("hello")), "hello")
	}
	g.Signal(syscall.SIGTERM)
	if code := g.Wait(t); code != 0 || !strings.Contains(g.Logs(), "the last spans were not exported") {
		t.Errorf("the exit code is %d", code)
	}
	wantAbsent(t, "the log", g.Logs(), "hunter2")
}
