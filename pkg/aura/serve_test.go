package aura_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/pkg/aura"
)

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file.toml")
	testkit.WriteFile(t, path, content)
	return path
}

func TestTenantsShareReplicasButNoTasks(t *testing.T) {
	t.Parallel()
	const acmeKey, otherKey = "the-key-of-acme-0123456789", "the-key-of-other-0123456789"
	tenants := writeFile(t, fmt.Sprintf("[tenants.acme]\napi_keys = [%q]\n[tenants.other]\napi_keys = [%q]\n", acmeKey, otherKey))
	args := append(redisArgs(t), "--tenants", tenants, "--user-header", "X-User")
	x := newExecutor(func(e execution) {
		e.begin()
		if e.StoredTask == nil {
			e.end(a2a.TaskStateInputRequired, "Sure?")
			return
		}
		region, _ := e.ServiceParams.Get("X-Region")
		key, _ := e.ServiceParams.Get("X-API-Key")
		e.end(a2a.TaskStateCompleted, fmt.Sprintf("%s %s %s %s %s", a2atest.StatusText(e.StoredTask), e.Tenant, e.User.Name, region, key))
	})
	as := func(c a2atest.Client, key string) a2atest.Client {
		return c.With("X-API-Key", key).With("X-User", "ada")
	}

	first, stop := serve(t, x, args...)
	_ = a2atest.Refused(first.TrySend(t, a2atest.Waiting(a2atest.Text("go"))))(t, -31401)
	parked := as(first, acmeKey).Send(t, a2atest.Text("go"))
	stop()

	second, _ := serve(t, x, args...)
	_ = a2atest.Refused(as(second, otherKey).TrySend(t, a2atest.Waiting(reply(parked, "yes"))))(t, -32001)
	done := as(second, acmeKey).With("X-Region", "north").Send(t, reply(parked, "yes"))
	storetest.Equal(t, a2atest.StatusText(done), "Sure? acme ada [north] []")
}

func TestATurnThatOutlastsTheDrainIsNotExecutedAgain(t *testing.T) {
	t.Parallel()
	args, started := append(redisArgs(t), "--shutdown-timeout-secs", "4"), make(chan struct{}, 2)
	x := newExecutor(func(e execution) {
		started <- struct{}{}
		<-e.ctx.Done()
	})
	heir, _ := serve(t, x, args...)
	old, stop := serve(t, x, args...)
	id := old.Start(t, a2atest.Text("go")).ID
	testkit.Receive(t, started)
	stop()
	task := heir.Await(t, id)
	storetest.Equal(t, []any{task.Status.State, task.Metadata["reason"], len(started), len(x.cancels)}, []any{a2a.TaskStateFailed, "interrupted", 0, 0})
}

func TestNewRefusesBadOptions(t *testing.T) {
	t.Parallel()
	good := aura.Agent{ID: "a", Executor: newExecutor(interview)}
	for want, options := range map[string]aura.Options{
		"needs an ID":  {Agents: []aura.Agent{{Executor: good.Executor}}},
		"an Executor":  {Agents: []aura.Agent{{ID: "a"}}},
		"two agents":   {Agents: []aura.Agent{good, good}},
		"unknown flag": {Agents: []aura.Agent{good}, Args: []string{"--nonsense"}},
	} {
		if _, err := aura.New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
