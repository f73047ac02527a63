package usage_test

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func TestReplicasShareBudgetsAndUsersQuotas(t *testing.T) {
	t.Parallel()
	tenants := table("tenants.daily", "usd_per_day = 0.2") + table("tenants.looping", "usd_per_month = 0.25", "default_agent = 'lead'") +
		table("tenants.acme", "usd_per_month = 0.4", "per_user = { usd_per_day = 0.1 }") + table("tenants.acme.users.boss", "usd_per_day = 5") +
		table("tenants.tokens", "per_user = { tokens_per_day = 1000 }") + table("tenants.rate", "per_user = { requests_per_minute = 1 }") +
		table("tenants.slots", "max_concurrent_tasks = 2", "per_user = { max_concurrent_tasks = 1 }")
	onEachStore(t, tenants, func(t *testing.T, model *modeltest.Server, a, b gateway) {
		first := a2atest.TextIn("c", "go")
		id := a.as("daily", "ann").Send(t, first).ID
		send(t, b.as("daily", "bob"))
		wantRefused(t, a.as("daily", "cat"), "the tenant has reached its quota of usd_per_day")
		storetest.Equal(t, b.as("daily", "ann").Send(t, first).ID, id)
		storetest.Equal(t, model.Count(), 2)

		// The lead, its delegate, the lead again past the budget, and the call that wraps up.
		storetest.Equal(t, send(t, a.as("looping", "")).Metadata["stopped_by"], any("quota"))
		wantAt(t, b.as("looping", ""), "/v1/usage", "[usd_per_month,rows.#.agent,rows.#.calls]", `[{"limit":0.25,"used":0.4},["helper","lead"],[1,3]]`)

		for tenant, quota := range map[string]string{"acme": "usd_per_day", "tokens": "tokens_per_day", "rate": "requests_per_minute"} {
			for _, user := range []string{"ann", ""} {
				send(t, a.as(tenant, user))
				wantRefused(t, b.as(tenant, user), "the user has reached its quota of "+quota)
			}
		}
		send(t, a.as("boss", ""))
		send(t, b.as("boss", ""))
		wantRefused(t, a.as("boss", ""), "the tenant has reached its quota of usd_per_month")
		wantAt(t, b.as("acme", "ann"), "/v1/usage", "[user.name,user.usd_per_day,usd_per_month.used,rows.#.usd]", `["ann",{"limit":0.1,"used":0.1},0.4,[0.1]]`)

		held := a.as("slots", "ann").Start(t, a2atest.Text("hold"))
		wantRefused(t, b.as("slots", "ann"), "the user has reached its quota of max_concurrent_tasks")
		b.as("slots", "bob").Start(t, a2atest.Text("hold"))
		wantRefused(t, b.as("slots", "cat"), "the tenant has reached its quota of max_concurrent_tasks")
		wantAt(t, a.as("slots", "cat"), "/v1/usage", "user.max_concurrent_tasks", `{"limit":1,"used":0}`)
		a.as("slots", "ann").Cancel(t, held.ID)
		send(t, b.as("slots", "ann"))
	})
}

func TestABudgetOverAModelWithNoPriceIsAnErrorAtLoad(t *testing.T) {
	t.Parallel()
	model := startModel(t)
	unpriced := "provider = 'openai'\nmodel = 'unpriced'\napi_key = 'k'\nbase_url = '" + model.URL + "'\n"
	bare := strings.Replace(model.AgentTOML("helper"), modeltest.Model, "unpriced", 1)
	priced := model.AgentTOML("helper") + price
	for name, c := range map[string]struct{ helper, tenants string }{
		"its own":    {bare, table("tenants.acme", "usd_per_day = 1", "agents = ['helper']")},
		"a delegate": {bare, table("tenants.acme", "usd_per_month = 1", "default_agent = 'lead'")},
		"a fallback": {priced + "[[agent.fallback]]\n" + unpriced, table("tenants.acme", "per_user = { usd_per_month = 1 }")},
		"an embedding model": {
			priced + "[[vector_stores]]\nname = 'v'\ntype = 'in_memory'\n[vector_stores.embedding_model]\n" + unpriced, table("tenants.acme", "usd_per_day = 1"),
		},
		"a worker": {
			priced + "[orchestration]\nenabled = true\n[orchestration.worker.clerk]\ndescription = 'd'\npreamble = 'p'\n[orchestration.worker.clerk.llm]\n" + unpriced,
			table("tenants.acme") + table("tenants.acme.users.boss", "usd_per_day = 1"),
		},
	} {
		files := agents(model)
		files["agents/helper.toml"] = c.helper
		output, err := testkit.Command(t, options(files, c.tenants)).CombinedOutput()
		if text := strings.ReplaceAll(string(output), `\`, ""); err == nil || !strings.Contains(text, `tenant "acme" has a budget in dollars, but agent "helper" has no price for ["unpriced"]`) {
			t.Errorf("%s: got %v and %s", name, err, output)
		}
	}
}

func TestAnAgentThatLosesItsPriceIsWithdrawnFromTenantsWithABudget(t *testing.T) {
	t.Parallel()
	model := startModel(t)
	g := gateway{testkit.Start(t, options(agents(model), table("tenants.acme", "usd_per_day = 9")+table("tenants.free")))}
	send(t, g.as("acme", ""))
	testkit.WriteFile(t, filepath.Join(g.Dir, "agents/helper.toml"), model.AgentTOML("helper"))
	g.AwaitLog(t, regexp.MustCompile("has a budget in dollars"))
	response, body := g.as("acme", "").Fetch(t, http.MethodPost, "/v1/chat/completions", `{"model":"helper","messages":[{"role":"user","content":"go"}]}`)
	if response.StatusCode != http.StatusNotFound || model.Count() != 1 {
		t.Errorf("got %d %s after %d model calls", response.StatusCode, body, model.Count())
	}
	a2atest.WantState(t, send(t, g.as("free", "")), a2a.TaskStateCompleted)
}
