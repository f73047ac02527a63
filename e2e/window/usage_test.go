package window_test

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

var metricsAddress = regexp.MustCompile(`metrics.*?(127\.0\.0\.1:\d+)`)

// metrics needs --metrics-addr.
func (g gateway) metrics(t *testing.T) string {
	_, body := a2atest.Client{URL: "http://" + g.Server.AwaitLog(t, metricsAddress)[1]}.Fetch(t, http.MethodGet, "/metrics", "")
	return body
}

func startWithQuota(t *testing.T, config, quota string, args ...string) gateway {
	files := map[string]string{"config.toml": config, "tenants.toml": tenantTOML("acme", "tokens_per_day = "+quota)}
	return startWith(t, files, append(args, "--tenants", "tenants.toml")...).as("acme")
}

// insatiable uses 1,000 tokens a call, and asks for a tool whenever one is offered.
func insatiable(call *modeltest.Call) {
	call.Usage(900, 100)
	if len(call.Tools) == 0 {
		call.Text("So far: three pods.")
		return
	}
	call.ToolCall("call", "pods", "{}")
}

var threePods = map[string]string{"pods": "three"}

func TestTaskWrapsUpAtEachLimit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ line, quota, stoppedBy string }{
		"turn_depth":      {"turn_depth = 1", "1000000", "turn_depth"},
		"max_task_tokens": {"max_task_tokens = 2500", "1000000", "budget"},
		"max_task_usd":    {"max_task_usd = 0.005", "1000000", "budget"},
		"tokens_per_day":  {"", "2500", "quota"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := modeltest.Start(t, insatiable)
			g := startWithQuota(t, model.AgentTOML("sre", c.line)+"price = { input = 1, output = 11 }"+textsTOML(t, threePods), c.quota)
			task := g.Send(t, a2atest.Text("go"))
			a2atest.WantAnswer(t, task, "So far: three pods.")
			testkit.Same(t, []any{task.Metadata["truncated"], task.Metadata["stopped_by"], model.Count(), g.tokensUsed(t)}, []any{true, c.stoppedBy, 4, 4000})
			testkit.Contains(t, string(model.Await(t, 4).Body), "give your findings so far, and say what is unfinished")
		})
	}
}

func TestADelegateCountsInTheBudgetAndOnceInTheQuota(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		call.Usage(900, 100)
		if len(call.Tools) == 0 {
			call.Text("Done.")
			return
		}
		call.ToolCall("call", "clerk", `{"request":"count the pods"}`)
	})
	g := startWith(t, map[string]string{
		"agents/lead.toml":  model.AgentTOML("lead", "max_task_tokens = 2500") + "[external_agents]\nclerk = { agent = 'clerk' }\n",
		"agents/clerk.toml": strings.Replace(model.AgentTOML("clerk"), modeltest.Model, "small", 1),
		"tenants.toml":      tenantTOML("acme"),
	}, "--config", "agents", "--default-agent", "lead", "--tenants", "tenants.toml").as("acme")
	task := g.Send(t, a2atest.Text("go"))
	tokens := func(calls float64) map[string]any {
		return map[string]any{"input_tokens": 900 * calls, "cached_input_tokens": 0.0, "output_tokens": 100 * calls}
	}
	want := tokens(4)
	want["models"] = map[string]any{modeltest.Model: tokens(3), "small": tokens(1)}
	testkit.Same(t, []any{task.Metadata["stopped_by"], task.Metadata["usage"], g.tokensUsed(t)}, []any{"budget", want, 4000})
}

func TestQueuedTurnWithNoQuotaLeftCallsNoModel(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	model := modeltest.Start(t, func(call *modeltest.Call) {
		call.Wait(release)
		insatiable(call)
	})
	g := startWithQuota(t, model.AgentTOML("sre"), "500")
	g.Start(t, a2atest.TextIn("c", "first"))
	queued := g.Start(t, a2atest.TextIn("c", "second"))
	close(release)
	task := g.Await(t, queued.ID)
	testkit.Contains(t, a2atest.StatusText(task), "tokens_per_day")
	testkit.Same(t, []any{task.Status.State, task.Metadata["retryable"], task.Metadata["usage"], model.Count()}, []any{a2a.TaskStateFailed, true, nil, 1})
}

func TestTokensOfARefusedCallCount(t *testing.T) {
	t.Parallel()
	g := startWithQuota(t, modeltest.Start(t, func(call *modeltest.Call) {
		call.FinishReason("content_filter")
		call.Usage(50_000, 5)
	}).AgentTOML("sre"), "1000000")
	task := g.Send(t, a2atest.Text("go"))
	a2atest.WantState(t, task, a2a.TaskStateFailed)
	testkit.Same(t, task.Metadata["usage"], any(object{"model": modeltest.Model, "input_tokens": 50000.0, "cached_input_tokens": 0.0, "output_tokens": 5.0}))
	testkit.Same(t, g.tokensUsed(t), 50_005)
}

func TestCrashLosesNoRecordedTokens(t *testing.T) {
	t.Parallel()
	first := modeltest.Start(t, func(call *modeltest.Call) {
		if call.Number <= 2 {
			insatiable(call)
			return
		}
		call.Text("This is charged by estimate.")
		call.Cut()
	})
	spare := modeltest.Start(t, func(call *modeltest.Call) { call.Wait(nil) })
	config, args := first.AgentTOML("sre")+fallbackTOML(spare)+textsTOML(t, threePods), onRedis(t)
	doomed, survivor := startWithQuota(t, config, "1000000", args...), startWithQuota(t, config, "1000000", args...)
	id := doomed.Start(t, a2atest.Text("go")).ID
	spare.Await(t, 1)
	doomed.Server.Signal(syscall.SIGKILL)

	task := survivor.Await(t, id)
	usage, _ := task.Metadata["usage"].(object)
	testkit.Same(t, []any{task.Metadata["reason"], task.Metadata["retryable"], usage["output_tokens"]}, []any{"interrupted", false, 207.0})
	testkit.Same(t, any(float64(survivor.tokensUsed(t)-207)), usage["input_tokens"])
}

func TestRevisionFollowsTheFileAndNotItsSecrets(t *testing.T) {
	t.Parallel()
	const config = "[agent]\nname = \"sre\"\ndescription = \"{{ env.SECRET }}\"\n[agent.llm]\nprovider = \"demo\"\n"
	revision := func(config, secret string) any {
		server := testkit.Start(t, testkit.Options{Files: map[string]string{"config.toml": config}, Args: []string{"--enable-a2a"}, Env: []string{"SECRET=" + secret}})
		return a2atest.Client{URL: server.URL, Binding: a2atest.RPC}.Send(t, a2atest.Text("hello")).Metadata["agent_revision"]
	}
	original := revision(config, "one")
	testkit.Same(t, revision(config, "two"), original)
	if edited := revision(config+"max_tokens = 100\n", "one"); edited == original {
		t.Errorf("an edited file still has the revision %v", edited)
	}
}

func TestPlannedShutdownFailsNoModelCall(t *testing.T) {
	t.Parallel()
	const turns = 10
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if call.Number > turns {
			call.Text("The whole.")
			return
		}
		call.Text("Half of")
		call.Wait(nil)
	})
	config, args := model.AgentTOML("sre"), onRedis(t, "--shutdown-timeout-secs", "5")
	staying, leaving := start(t, config, args...), start(t, config, args...)
	var ids []a2a.TaskID
	for range turns {
		ids = append(ids, leaving.Start(t, a2atest.Text("go")).ID)
	}
	model.Await(t, turns)
	leaving.Server.Signal(syscall.SIGTERM)
	for _, id := range ids {
		task := staying.Await(t, id)
		a2atest.WantAnswer(t, task, "The whole.")
		testkit.Same(t, a2atest.ArtifactText(task, "response"), "The whole.")
	}
	testkit.Same(t, model.Count(), 2*turns)
}
