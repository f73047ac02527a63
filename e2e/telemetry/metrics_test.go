package telemetry_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/oidctest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

const acmeKey = "acme-key-of-sufficient-length"

var ownListener = []string{"--metrics-addr", "127.0.0.1:0"}

func fetch(t *testing.T, client a2atest.Client, path string, status int) string {
	t.Helper()
	response, body := client.Fetch(t, http.MethodGet, path, "")
	if response.StatusCode != status {
		t.Fatalf("%s gave %d %.200s, want %d", path, response.StatusCode, body, status)
	}
	return body
}

func scrape(t *testing.T, client a2atest.Client) string {
	t.Helper()
	return fetch(t, client, "/metrics", http.StatusOK)
}

// awaitSamples waits for lines such as `name{labels} 2`, where a value of + is any above zero. A request
// is counted just after its reply is sent.
func awaitSamples(t *testing.T, client a2atest.Client, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		line := regexp.MustCompile("(?m)^" + strings.Replace(regexp.QuoteMeta(sample), ` \+`, " [0.]*[1-9].*", 1) + "$")
		testkit.Eventually(t, sample, func() bool { return line.MatchString(scrape(t, client)) })
	}
}

func TestEveryKindOfWorkIsCounted(t *testing.T) {
	t.Parallel()
	s := startTeam(t, startDemo(t, nil), mcptest.Options{}, testkit.Options{Args: append(ownListener, "--max-body-bytes", "2000")})
	operator := s.operator(t)
	s.client.Send(t, a2atest.Text("use echo fail ask"))
	s.client.On(a2atest.REST).Send(t, a2atest.Text("fail"))
	s.client.On(a2atest.GRPC).With("X-Aura-Model", "front").Send(t, a2atest.Text("hello"))
	_ = a2atest.Refused(s.client.On(a2atest.Legacy).TryCancel(t, "absent"))(t, -32001)
	s.client.Fetch(t, http.MethodPost, "/a2a/v1/rpc", strings.Repeat(" ", 3000))
	awaitSamples(t, operator, // before a canceled call adds its estimate
		`aura_tokens_total{agent="helper",direction="input",tenant="default"} 8`,
		`aura_tokens_total{agent="helper",direction="output",tenant="default"} 4`,
	)

	stream := s.client.Stream(t, a2atest.Text("hold"))
	held := stream.Task(t)
	stream.Until(t, "one ")
	awaitSamples(t, operator, `aura_open_streams{binding="jsonrpc"} 1`, `aura_running_turns 1`)
	s.client.Cancel(t, held.ID)
	stream.Rest(t)

	awaitSamples(t, operator,
		`aura_open_streams{binding="jsonrpc"} 0`, `aura_running_turns 0`,
		`aura_requests_total{binding="jsonrpc",method="SendMessage",outcome="OK",tenant="default"} 1`,
		`aura_requests_total{binding="grpc",method="SendMessage",outcome="OK",tenant="default"} 1`,
		`aura_requests_total{binding="jsonrpc_0_3",method="CancelTask",outcome="TASK_NOT_FOUND",tenant="default"} 1`,
		`aura_request_duration_seconds_count{binding="rest",method="SendMessage"} 1`,
		`aura_refusals_total{reason="REQUEST_TOO_LARGE",tenant="default"} 1`,
		`aura_turns_total{agent="helper",ending="settled",state="completed",tenant="default"} 1`,
		`aura_turns_total{agent="helper",ending="error",state="failed",tenant="default"} 1`,
		`aura_turns_total{agent="helper",ending="canceled",state="canceled",tenant="default"} 1`,
		`aura_time_to_first_token_seconds_count{agent="helper"} 2`,
		`aura_model_calls_total{agent="helper",model="test-model",outcome="ok"} 2`,
		`aura_model_calls_total{agent="helper",model="test-model",outcome="error"} 1`,
		`aura_model_calls_total{agent="helper",model="test-model",outcome="canceled"} 1`,
		`aura_tool_calls_total{agent="helper",outcome="ok",server="notes"} 1`,
		`aura_tool_calls_total{agent="helper",outcome="error",server="notes"} 1`,
		`aura_peer_calls_total{agent="helper",outcome="ok",peer="ask"} 1`,
		`aura_peer_calls_total{agent="front",outcome="ok",peer="front"} 1`,
		`aura_store_operation_duration_seconds_count{operation="admit"} 4`,
		`aura_memory_store_bytes +`, `go_goroutines +`, `process_resident_memory_bytes +`,
	)
	s.tools.Stop()
	s.client.Send(t, a2atest.Text("use echo")) // it fails, so the next turn lists the tools again
	s.client.Send(t, a2atest.Text("hello"))
	awaitSamples(t, operator, `aura_tool_listing_failures_total{agent="helper",server="notes"} +`)
}

func TestNoCallerGrowsALabelSet(t *testing.T) {
	t.Parallel()
	issuer, model, tools := oidctest.Start(t), startModel(t), mcptest.Start(t, mcptest.Options{})
	g := start(t, testkit.Options{Args: append(ownListener, "--tenants", "tenants.toml", "--config", "agents"), Files: map[string]string{
		"agents/helper.toml": model.AgentTOML("helper") + tools.TOML("notes"), "agents/other.toml": demoAgent("other", ""),
		"tenants.toml": "[tenants.acme]\ndefault_agent = \"helper\"\n" + issuer.Table(),
	}})
	for i := range 3 {
		word := "invented" + strconv.Itoa(i)
		as := func(tenant string) a2atest.Client {
			return g.client.With("Authorization", "Bearer "+issuer.Token(tenant, word, nil))
		}
		user := as("acme")
		user.Send(t, a2atest.TextIn(word, "use echo "+word))
		_ = a2atest.Refused(user.With("X-Aura-Model", word).TrySend(t, a2atest.Waiting(a2atest.Text("hello"))))(t, -32602)
		user.Fetch(t, http.MethodPost, "/a2a/v1/rpc", `{"jsonrpc":"2.0","id":1,"method":"`+word+`"}`)
		user.Fetch(t, http.MethodPost, "/v1/chat/completions", `{"model":"`+word+`","messages":[{"role":"user","content":"hello"}]}`)
		for _, path := range []string{"/%s", "/agents/%s/a2a/v1/tasks", "/a2a/v1/%s/tasks", "/a2a/v1/tasks/%[1]s:%[1]s"} {
			user.Fetch(t, http.MethodGet, fmt.Sprintf(path, word), "")
		}
		user.Fetch(t, strings.ToUpper(word), "/health", "")
		as(word).Fetch(t, http.MethodGet, "/a2a/v1/tasks", "")
	}
	awaitSamples(t, g.operator(t),
		`aura_requests_total{binding="jsonrpc",method="unknown",outcome="METHOD_NOT_FOUND",tenant="acme"} 3`,
		`aura_turns_total{agent="helper",ending="settled",state="completed",tenant="acme"} 3`,
		`aura_refusals_total{reason="UNAUTHORIZED",tenant=""} 3`,
	)
	wantAbsent(t, "the metrics", strings.ToLower(scrape(t, g.operator(t))), "invented")
}

func TestWithTenantsTheMainPortNamesNoAgent(t *testing.T) {
	t.Parallel()
	g := start(t, testkit.Options{Args: []string{"--tenants", "tenants.toml"}, Files: map[string]string{
		"config.toml": demoAgent("payroll", ""), "tenants.toml": fmt.Sprintf("[tenants.acme]\napi_keys = [%q]\n", acmeKey),
	}})
	fetch(t, g.client, "/metrics", http.StatusUnauthorized)
	acme := g.client.With("X-API-Key", acmeKey)
	acme.Send(t, a2atest.Text("hello"))
	awaitSamples(t, acme, `aura_turns_total{agent="",ending="settled",state="completed",tenant="acme"} 1`)
	wantAbsent(t, "the metrics", scrape(t, acme), "payroll", "demo")
}

func TestTheMainPortStopsNamingAnAgentOnceItIsHidden(t *testing.T) {
	t.Parallel()
	g := start(t, testkit.Options{Files: map[string]string{"config.toml": demoAgent("payroll", "")}})
	g.client.Send(t, a2atest.Text("hello"))
	awaitSamples(t, g.client, `aura_turns_total{agent="payroll",ending="settled",state="completed",tenant=""} 1`)

	testkit.WriteFile(t, filepath.Join(g.Dir, "config.toml"), demoAgent("payroll", "hidden = true"))
	g.AwaitLog(t, regexp.MustCompile("reloaded"))
	g.client.Send(t, a2atest.Text("hello"))
	awaitSamples(t, g.client, `aura_turns_total{agent="",ending="settled",state="completed",tenant=""} 1`)
	wantAbsent(t, "the metrics", scrape(t, g.client), "payroll")
}

func TestTheMetricsListener(t *testing.T) {
	t.Parallel()
	g := startDemo(t, []string{"AURA_A2A_TOKEN=" + acmeKey}, append(ownListener, "--pprof")...)
	operator, caller := g.operator(t), g.client.With("Authorization", "Bearer "+acmeKey)
	scrape(t, operator)
	if stacks := fetch(t, operator, "/debug/pprof/goroutine?debug=1", http.StatusOK); !strings.Contains(stacks, "aura.(*Server).Serve") {
		t.Errorf("the goroutine profile is %.200s", stacks)
	}
	fetch(t, operator, "/debug/pprof/cmdline", http.StatusNotFound)
	fetch(t, operator, "/a2a/v1/tasks", http.StatusNotFound)
	fetch(t, caller, "/metrics", http.StatusNotFound)
	fetch(t, caller, "/debug/pprof/", http.StatusNotFound)
	fetch(t, startDemo(t, nil, ownListener...).operator(t), "/debug/pprof/", http.StatusNotFound)

	taken := []string{"--provider", "demo", "--port", "0", "--metrics-addr", strings.TrimPrefix(operator.URL, "http://")}
	if output, err := testkit.Command(t, testkit.Options{Args: taken}).CombinedOutput(); err == nil || !strings.Contains(string(output), "--metrics-addr") {
		t.Errorf("on a port that is taken: %v, %s", err, output)
	}
}

func TestEvictionsAreCounted(t *testing.T) {
	t.Parallel()
	g := startDemo(t, nil, "--memory-store-bytes", "100000")
	for range 10 {
		g.client.Send(t, a2atest.Text(strings.Repeat("x", 10_000)))
	}
	awaitSamples(t, g.client, `aura_memory_store_evictions_total +`)
}

func TestHandoversAndStoreOutagesAreCounted(t *testing.T) {
	t.Parallel()
	redis, model, tools := redistest.Start(t), startModel(t), mcptest.Start(t, mcptest.Options{})
	options := testkit.Options{
		Args: append(ownListener, "--shutdown-timeout-secs", "600"), Files: map[string]string{"config.toml": model.AgentTOML("helper") + tools.TOML("notes")},
		Env: []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + redis.URL},
	}
	staying, leaving := start(t, options), start(t, options)
	// A replica offers its agents before it looks for due tasks.
	awaitSamples(t, staying.operator(t), `aura_store_operation_duration_seconds_count{operation="due"} +`)
	// A turn cannot move in the middle of a model call, so this one keeps the replica draining while it is scraped.
	leaving.client.Start(t, a2atest.Text("hold"))
	model.Await(t, 1)
	moved := leaving.client.Start(t, a2atest.Text("use slow_read"))
	testkit.Eventually(t, "the tool runs", func() bool { return len(tools.Runs("slow_read")) == 1 })
	leaving.Signal(syscall.SIGTERM)
	leaving.AwaitLog(t, regexp.MustCompile("no longer admitting"))
	_ = a2atest.Refused(leaving.client.TrySend(t, a2atest.Waiting(a2atest.Text("hello"))))(t, -32603)
	tools.Release()
	a2atest.WantAnswer(t, staying.client.Await(t, moved.ID), "read tool-words")
	awaitSamples(t, leaving.operator(t), `aura_handovers_total{event="released"} +`, `aura_refusals_total{reason="UNAVAILABLE",tenant="default"} 1`)
	awaitSamples(t, staying.operator(t), `aura_handovers_total{event="claimed"} +`, `aura_store_errors_total{operation="admit"} 0`)

	redis.Kill()
	_ = a2atest.Refused(staying.client.TrySend(t, a2atest.Waiting(a2atest.Text("hello"))))(t, -32603)
	awaitSamples(t, staying.operator(t), `aura_store_errors_total{operation="admit"} 1`)
}
