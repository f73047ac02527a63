package fairness_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// redisReplica is a gateway on Redis, as two tenants see it.
type redisReplica struct{ hog, calm a2atest.Client }

// startRedisReplica's model answers "ok", except to three prompts: "hold" never ends, "ask" needs approval, and
// "gather" fetches five results of 100 kB that do not compress.
func startRedisReplica(t *testing.T, url string) redisReplica {
	tools := mcptest.Start(t, mcptest.Options{})
	tools.Add(&sdk.Tool{Name: "noise"}, func(context.Context, mcptest.Arguments) (string, error) {
		var noise strings.Builder
		for noise.Len() < 100_000 {
			noise.WriteString(rand.Text())
		}
		return noise.String(), nil
	})
	model := modeltest.Start(t, func(call *modeltest.Call) {
		switch prompt, results := call.Prompt(), len(call.ToolResults()); {
		case prompt == "hold":
			<-call.Gone()
		case prompt == "ask" && results == 0:
			call.ToolCall("call", "delete_note", `{"text":"draft"}`)
		case prompt == "gather" && results == 0:
			for i := range 5 {
				call.ToolCall("call_"+strconv.Itoa(i), "noise", "{}")
			}
		default:
			call.Text("ok")
		}
	})
	server := testkit.Start(t, testkit.Options{
		Args: []string{"--enable-a2a", "--tenants", "tenants.toml", "--session-store", "redis", "--session-store-url", url, "--session-store-connect-timeout-secs", "60"},
		Files: map[string]string{
			"config.toml":  model.AgentTOML("helper") + tools.TOML("notes") + "\n[hitl]\nrequire_approval = ['delete_*']\n",
			"tenants.toml": "[tenants.hog]\napi_keys = ['hog-0123456789abcdef']\n[tenants.calm]\napi_keys = ['calm-0123456789abcdef']\n",
		},
	})
	client := a2atest.Client{URL: server.URL, Binding: a2atest.RPC}
	return redisReplica{client.With("X-API-Key", "hog-0123456789abcdef"), client.With("X-API-Key", "calm-0123456789abcdef")}
}

func (r redisReplica) wantReady(t *testing.T) {
	t.Helper()
	testkit.Eventually(t, "the replica is ready", func() bool {
		response, _ := r.calm.Fetch(t, http.MethodGet, "/ready", "")
		return response.StatusCode == http.StatusOK
	})
}

func TestStalledReadsOfRedisHoldUpNoOtherTenant(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	link := server.SlowLink(t)
	large := startRedisReplica(t, server.URL).hog.Send(t, a2atest.Text(redistest.Marker+strings.Repeat("x", 100_000))).ID
	r := startRedisReplica(t, link.URL)
	running := r.calm.Start(t, a2atest.Text("hold")).ID
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(link.Pass)
	for range 20 {
		readers.Go(func() { _, _ = r.hog.TryGet(t, &a2a.GetTaskRequest{ID: large}) })
	}
	testkit.Receive(t, link.Held)

	r.wantReady(t)
	a2atest.WantAnswer(t, r.calm.Get(t, r.calm.Send(t, a2atest.Text("hi")).ID), "ok")
	a2atest.WantState(t, r.calm.Cancel(t, running), a2a.TaskStateCanceled)
}

func TestTurnsThatFillRedisEndAndLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "maxmemory 10mb")
	r := startRedisReplica(t, server.URL)
	failed := 0
	for i := 0; ; i++ {
		task, refusal := r.hog.TrySend(t, a2atest.Waiting(a2atest.Text("gather")))
		if refusal != nil {
			storetest.Equal(t, refusal.Status, http.StatusTooManyRequests)
			break
		} else if task.Status.State == a2a.TaskStateFailed {
			failed++
		}
		if failed == 2 {
			break
		} else if i == 100 {
			t.Fatalf("%d tasks left Redis at %s bytes", i, server.Info(t, "used_memory"))
		}
	}
	if used := testkit.Must(strconv.Atoi(server.Info(t, "used_memory")))(t); used < 7<<20 {
		t.Errorf("the hog was stopped at %d bytes of 10 MiB", used)
	}
	a2atest.WantAnswer(t, r.calm.Send(t, a2atest.Text(strings.Repeat("x", 50_000))), "ok")

	for _, key := range server.Keys(t, "*:c:*") {
		server.Do(t, "pexpire", key, 1)
	}
	testkit.Eventually(t, "the hog is served again", func() bool {
		task, refusal := r.hog.TrySend(t, a2atest.Waiting(a2atest.Text("gather")))
		return refusal == nil && task.Status.State == a2a.TaskStateCompleted
	})
}

func TestCancelsAndDenialsPassAtMaxmemory(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := startRedisReplica(t, server.URL)
	running, abandoned, denied := r.hog.Start(t, a2atest.Text("hold")), r.hog.Send(t, a2atest.Text("ask")), r.hog.Send(t, a2atest.Text("ask"))
	a2atest.WantState(t, denied, a2a.TaskStateInputRequired)
	server.Do(t, "config", "set", "maxmemory", 1)

	r.wantReady(t)
	_, refusal := r.calm.TrySend(t, a2atest.Waiting(a2atest.Text("hi")))
	if refusal == nil || refusal.Status != http.StatusTooManyRequests {
		t.Errorf("got the refusal %v, want status 429", refusal)
	}
	a2atest.WantState(t, r.hog.Cancel(t, abandoned.ID), a2a.TaskStateCanceled)
	denial := a2atest.Text("deny")
	denial.TaskID = denied.ID
	testkit.OneOf(t, r.hog.Send(t, denial).Status.State, a2a.TaskStateCompleted, a2a.TaskStateFailed)
	_, _ = r.hog.TryCancel(t, running.ID) // it may have failed already, on a write
	testkit.OneOf(t, r.hog.Get(t, running.ID).Status.State, a2a.TaskStateCompleted, a2a.TaskStateCanceled, a2a.TaskStateFailed)

	server.Do(t, "config", "set", "maxmemory", 0)
	testkit.Eventually(t, "sends are served again", func() bool {
		_, refusal := r.calm.TrySend(t, a2atest.Waiting(a2atest.Text("hi")))
		return refusal == nil
	})
}
