package usage_test

import (
	"encoding/csv"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/gjson"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// report starts far enough back that a test may run across the end of a month.
const report = "/admin/v1/usage?from=2020-01-01"

func TestTheReport(t *testing.T) {
	t.Parallel()
	tenants := operator + table("operators.local", "tenants = ['ac*']") + table("tenants.acme") + table("tenants.globex")
	onEachStore(t, tenants, func(t *testing.T, _ *modeltest.Server, a, b gateway) {
		const formula = `=HYPERLINK("x"),+1`
		send(t, a.as("acme", "ann"))
		send(t, b.as("acme", formula))
		send(t, b.as("globex", "ann"))
		a.as("acme", "ann").Fetch(t, http.MethodPost, "/v1/chat/completions", `{"model":"helper","messages":[{"role":"user","content":"go"}]}`)

		all, local := b.as("platform", ""), a.as("local", "")
		wantAt(t, all, report, "rows", `[{"tenant":"acme","calls":3,"input_tokens":2700,"cached_input_tokens":0,"output_tokens":300,"usd":0.3},`+
			`{"tenant":"globex","calls":1,"input_tokens":900,"cached_input_tokens":0,"output_tokens":100,"usd":0.1}]`)
		wantAt(t, all, report+"&by=model,agent", "rows.#.[agent,model,usd]", `[["helper","small",0.4]]`)
		wantAt(t, all, report+"&by=day", "rows|@reverse|0.day", time.Now().UTC().Format(`"2006-01-02"`))
		wantAt(t, all, report+"&to=2020-02-01", "rows", "[]")
		wantAt(t, all, report+"&tenant=globex&by=user", "rows.#.[user,calls]", `[["ann",1]]`)
		wantAt(t, local, report, "rows.#.tenant", `["acme"]`)
		get(t, local, report+"&tenant=globex", http.StatusForbidden)
		wantAt(t, b.as("acme", "ann"), "/v1/usage?from=2020-01-01&by=user&tenant=globex", "rows.#.[user,calls]", `[["ann",2]]`)
		for _, query := range []string{"from=yesterday", "to=2027-02-30", "from=2027-01-02&to=2027-01-01", "by=task", "by=user,", "format=xml"} {
			get(t, all, "/admin/v1/usage?"+query, http.StatusBadRequest)
		}

		lines := testkit.Must(csv.NewReader(strings.NewReader(get(t, local, report+"&by=user&format=csv", http.StatusOK))).ReadAll())(t)
		storetest.Equal(t, lines, [][]string{
			{"user", "calls", "input_tokens", "cached_input_tokens", "output_tokens", "usd"},
			{`'=HYPERLINK("x"),'+1`, "1", "900", "0", "100", "0.1"},
			{"ann", "2", "1800", "0", "200", "0.2"},
		})

		if response, body := all.Fetch(t, http.MethodDelete, "/admin/v1/tenants/acme/users/ann", ""); response.StatusCode >= http.StatusMultipleChoices {
			t.Fatalf("the erasure gave %d %s", response.StatusCode, body)
		}
		wantAt(t, local, report+"&by=user", "rows.#.[user,usd]", `[["",0.2],["=HYPERLINK(\"x\"),+1",0.1]]`)
		wantAt(t, all, report+"&tenant=globex&by=user", "rows.#.user", `["ann"]`)
	})
}

func TestTheCallThatAnErasureCutsOffCountsWithNoName(t *testing.T) {
	t.Parallel()
	model, answered := startModel(t), make(chan struct{})
	g := gateway{testkit.Start(t, options(agents(model), operator+table("tenants.acme")))}
	go func() {
		defer close(answered)
		g.as("acme", "ann").Fetch(t, http.MethodPost, "/v1/chat/completions", `{"model":"lead","messages":[{"role":"user","content":"hold"}]}`)
	}()
	model.Await(t, 1)
	g.as("platform", "").Fetch(t, http.MethodDelete, "/admin/v1/tenants/acme/users/ann", "")
	<-answered
	wantAt(t, g.as("platform", ""), report+"&by=user,agent", "rows.#.[user,agent,calls]", `[["","lead",1]]`)
}

func TestTheLedgerOutlastsTasksACrashAndTheTenant(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"file": {"--data-dir", t.TempDir()}, "redis": onRedis(redistest.Start(t).URL)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := startModel(t)
			flags := append(flags, "--session-store-task-ttl-secs", "1")
			g := gateway{testkit.Start(t, options(agents(model), table("tenants.acme"), flags...))}
			send(t, g.as("acme", "ann"))
			testkit.Eventually(t, "the task has expired", func() bool { return g.as("acme", "ann").List(t, &a2a.ListTasksRequest{}).TotalSize == 0 })
			g.Signal(syscall.SIGKILL)
			g.Wait(t)
			g = gateway{testkit.Start(t, options(agents(model), operator+table("tenants.globex"), flags...))}
			wantAt(t, g.as("platform", ""), report+"&by=tenant,user", "rows.#.[tenant,user,usd]", `[["acme","ann",0.1]]`)
		})
	}
}

func TestACallThatEndsDuringAnOutageCountsOnce(t *testing.T) {
	t.Parallel()
	redis, release := redistest.Start(t), make(chan struct{})
	model := modeltest.Start(t, func(call *modeltest.Call) {
		call.Usage(900, 100)
		if call.Number == 1 || call.Wait(release) {
			call.Text("Done.")
		}
	})
	g := gateway{testkit.Start(t, options(agents(model), operator+table("tenants.acme"), append(onRedis(redis.URL), "--session-store-connect-timeout-secs", "1")...))}
	send(t, g.as("acme", ""))
	id := g.as("acme", "").Start(t, a2atest.Text("go")).ID
	model.Await(t, 2)
	redis.Freeze() // it runs what it was sent once it thaws, though the sender has given up
	close(release)
	testkit.Eventually(t, "the charge has failed", func() bool {
		return strings.Contains(g.Logs(), "the usage ledger cannot be written")
	})
	redis.Thaw()
	a2atest.WantState(t, g.as("acme", "").Await(t, id), a2a.TaskStateCompleted)
	g.Signal(syscall.SIGTERM) // which waits for the repeats
	g.Wait(t)
	g = gateway{testkit.Start(t, options(agents(model), operator+table("tenants.acme"), onRedis(redis.URL)...))}
	storetest.Equal(t, gjson.Get(get(t, g.as("platform", ""), report, http.StatusOK), "rows.0.calls").Int(), 2)
}
