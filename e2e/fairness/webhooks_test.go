package fairness_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// A replica with hookFiles open files runs at most hookWorkers jobs, and hookBacklog is more webhooks than that.
const hookFiles, hookWorkers, hookBacklog = 512, 64, 100

// startHogAndCalm starts a gateway with two tenants and one agent, and returns a client of each.
func startHogAndCalm(t *testing.T, agent string, env []string, args ...string) (hog, calm a2atest.Client) {
	const suffix = "-0123456789abcdef"
	limited := filepath.Join(t.TempDir(), "limited")
	script := fmt.Sprintf("#!/bin/sh\nulimit -n %d && exec '%s' \"$@\"\n", hookFiles, testkit.Binary(t))
	if err := os.WriteFile(limited, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	server := testkit.Start(t, testkit.Options{
		Binary: limited,
		Args:   append([]string{"--enable-a2a", "--tenants", "tenants.toml"}, args...), Env: env,
		Files: map[string]string{
			"config.toml":  agent,
			"tenants.toml": "[tenants.hog]\napi_keys = ['hog" + suffix + "']\n[tenants.calm]\napi_keys = ['calm" + suffix + "']\n",
		},
	})
	client := a2atest.Client{URL: server.URL, Binding: a2atest.RPC}
	return client.With("X-API-Key", "hog"+suffix), client.With("X-API-Key", "calm"+suffix)
}

func hooksOnEachStore(t *testing.T, agent func(*testing.T) string, test func(t *testing.T, hog, calm a2atest.Client)) {
	for _, backend := range []string{"memory", "redis"} {
		t.Run(backend, func(t *testing.T) {
			env := []string{"AURA_SESSION_STORE=" + backend}
			if backend == "redis" {
				env = append(env, "AURA_SESSION_STORE_URL="+redistest.Start(t).URL)
			}
			hog, calm := startHogAndCalm(t, agent(t), env, "--push-allow", "127.0.0.1")
			test(t, hog, calm)
		})
	}
}

func hookDemoAgent(*testing.T) string { return "[agent]\nname = 'demo'\nllm = { provider = 'demo' }\n" }

// hookReceiver hangs until it is opened, and then notes the tokens for which it hears of a state.
type hookReceiver struct {
	url  string
	open func()

	mu            sync.Mutex
	waiting, peak int
	heard         map[string]bool
}

func startHookReceiver(t *testing.T, state a2a.TaskState) *hookReceiver {
	opened := make(chan struct{})
	r := &hookReceiver{open: sync.OnceFunc(func() { close(opened) }), heard: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.waiting++
		r.peak = max(r.peak, r.waiting)
		r.mu.Unlock()
		select {
		case <-opened:
		case <-request.Context().Done():
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waiting--
		if request.Context().Err() == nil && strings.Contains(string(body), string(state)) {
			r.heard[request.Header.Get("A2A-Notification-Token")] = true
		}
	}))
	t.Cleanup(server.Close)
	t.Cleanup(r.open)
	r.url = server.URL
	return r
}

func (r *hookReceiver) await(t *testing.T, what string, holds func() bool) (peak int) {
	t.Helper()
	testkit.Eventually(t, what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		peak = r.peak
		return holds()
	})
	return peak
}

func putHook(t *testing.T, c a2atest.Client, task a2a.TaskID, id int, url, token string) {
	t.Helper()
	response, reply := c.Fetch(t, http.MethodPost, "/a2a/v1/tasks/"+string(task)+"/pushNotificationConfigs", fmt.Sprintf(`{"id":"%d","url":%q,"token":%q}`, id, url, token))
	if response.StatusCode/100 != 2 {
		t.Fatalf("adding a webhook: %d %s", response.StatusCode, reply)
	}
}

func putHookBacklog(t *testing.T, c a2atest.Client, url string) {
	var task a2a.TaskID
	for i := range hookBacklog {
		if i%10 == 0 {
			task = c.Start(t, a2atest.Text("hi")).ID
		}
		putHook(t, c, task, i, url, strconv.Itoa(i))
	}
}

func TestUpdatingAWebhookCostsOneConnection(t *testing.T) {
	hooksOnEachStore(t, hookDemoAgent, func(t *testing.T, hog, _ a2atest.Client) {
		r, task := startHookReceiver(t, a2a.TaskStateCompleted), hog.Send(t, a2atest.Text("hi"))
		putHook(t, hog, task.ID, 1, r.url, "first")
		r.await(t, "a delivery hangs", func() bool { return r.waiting > 0 })
		for i := range 200 {
			putHook(t, hog, task.ID, 1, r.url, strconv.Itoa(i))
		}
		r.open()
		if peak := r.await(t, "the last version is called", func() bool { return r.heard["199"] }); peak != 1 {
			t.Errorf("%d deliveries at once, want 1", peak)
		}
	})
}

func TestAHungReceiverHoldsOnlyItsTenantsShare(t *testing.T) {
	hooksOnEachStore(t, hookDemoAgent, func(t *testing.T, hog, calm a2atest.Client) {
		hung := startHookReceiver(t, a2a.TaskStateCompleted)
		putHookBacklog(t, hog, hung.url)

		// The first try is refused, so the second must be claimed from the store, past the backlog.
		var tries atomic.Int64
		flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if tries.Add(1) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		defer flaky.Close()
		putHook(t, calm, calm.Send(t, a2atest.Text("hi")).ID, 1, flaky.URL, "calm")
		testkit.Eventually(t, "the calm tenant's three events are delivered", func() bool { return tries.Load() >= 4 })

		hung.open()
		if peak := hung.await(t, "the backlog is delivered", func() bool { return len(hung.heard) == hookBacklog }); peak > hookWorkers {
			t.Errorf("%d deliveries at once, want at most %d", peak, hookWorkers)
		}
	})
}

func TestWebhooksOfLongTasksGiveWay(t *testing.T) {
	endless := func(t *testing.T) string {
		return modeltest.Start(t, func(call *modeltest.Call) {
			<-t.Context().Done()
			mcptest.FollowPrompt(call)
		}).AgentTOML("slow")
	}
	hooksOnEachStore(t, endless, func(t *testing.T, hog, _ a2atest.Client) {
		r := startHookReceiver(t, a2a.TaskStateWorking)
		r.open()
		putHookBacklog(t, hog, r.url)
		r.await(t, "every webhook hears that its task is working", func() bool { return len(r.heard) == hookBacklog })
	})
}
