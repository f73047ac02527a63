//go:build deploy

package deploy_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const alertRules = "deploy/prometheus/alerts.yaml"

// busyMetrics are the metrics of a gateway that has done one of everything.
func busyMetrics(t *testing.T) string {
	t.Helper()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if len(call.ToolResults()) > 0 {
			call.Text("done")
			return
		}
		call.ToolCall("1", "echo", `{"text":"hello"}`)
		call.ToolCall("2", "ask", `{"request":"hello"}`)
	})
	down := mcptest.Start(t, mcptest.Options{Intercept: func(w http.ResponseWriter, _ *http.Request, _ mcptest.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	}})
	server := testkit.Start(t, testkit.Options{Args: []string{"--enable-a2a", "--config", ".", "--default-agent", "helper"}, Files: map[string]string{
		"demo.toml": readFile(t, "configs/demo.toml"),
		"helper.toml": model.AgentTOML("helper") + mcptest.Start(t, mcptest.Options{}).TOML("up") + down.TOML("down") +
			"[external_agents]\nask = { agent = \"demo\" }\n[hitl]\nrequire_approval = ['echo']\n",
	}})
	client := caller(server.URL)
	waiting := client.Send(t, a2atest.Text("hello"))
	client.Stream(t, a2atest.TextIn(waiting.ContextID, "approve")).Rest(t)
	var metrics string
	testkit.Eventually(t, "a request is counted", func() bool {
		_, metrics = client.Fetch(t, http.MethodGet, "/metrics", "")
		return strings.Contains(metrics, "aura_requests_total")
	})
	return metrics
}

func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	for _, panel := range parse(t, readFile(t, "deploy/grafana/dashboard.json"))[0].at("panels").items() {
		for _, target := range panel.at("targets").items() {
			queries = append(queries, strings.ReplaceAll(target.at("expr").String(), "$__rate_interval", "5m"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

var (
	metricName = regexp.MustCompile(`\b(?:aura|go|process)_[a-z_]+`)
	labelNames = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)|(\w+)(?:=~?|!=)"`)
)

func TestPromtoolAcceptsTheMetricsAndEachOneInUseExists(t *testing.T) {
	t.Parallel()
	metrics := busyMetrics(t)
	run(t, command(t, "promtool", "check", "metrics"), metrics)

	queries := dashboardQueries(t)
	for _, rule := range parse(t, readFile(t, alertRules))[0].at("groups", 0, "rules").items() {
		queries = append(queries, rule.at("expr").String())
	}
	for _, query := range queries {
		var samples string
		for _, name := range metricName.FindAllString(query, -1) {
			sample := regexp.MustCompile(`(?m)^` + name + `[ {].*`).FindString(metrics)
			samples += sample
			if sample == "" {
				t.Errorf("there is no %s, for %s", name, query)
			}
		}
		for _, match := range labelNames.FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(match[1]+match[2], ", ") {
				if !slices.Contains([]string{"job", "instance"}, label) && !strings.Contains(samples, label+`="`) {
					t.Errorf("there is no label %s, for %s", label, query)
				}
			}
		}
	}

	manual := readFile(t, "docs/operations.md")
	for _, family := range regexp.MustCompile(`(?m)^# TYPE (aura_\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(manual, "`"+family[1]+"`") {
			t.Errorf("the docs do not describe %s", family[1])
		}
	}
}

func TestPromtoolAcceptsTheRulesAndTheDashboardsQueries(t *testing.T) {
	t.Parallel()
	asRules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range dashboardQueries(t) {
		asRules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	run(t, command(t, "promtool", "check", "rules", alertRules, tempFile(t, "dashboard.yaml", asRules)), "")
	run(t, command(t, "promtool", "test", "rules", "deploy/prometheus/alerts_test.yaml"), "")
}
