package fairness_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// neighbours is a gateway with the tenants hog and calm. Each model call reports 1,000 tokens. The prompt "hold" is
// answered at release, "long" with 200 KB, and "loop" with tool calls for as long as tools are offered.
type neighbours struct {
	hog, calm a2atest.Client
	server    *testkit.Server
	model     *modeltest.Server
	release   func()
}

func neighbourEntry(name, quota string) string {
	return fmt.Sprintf("[tenants.%s]\napi_keys = ['%[1]s-0123456789abcdef']\n%s\n", name, quota)
}

func startNeighbours(t *testing.T, hogQuota string, args ...string) *neighbours {
	released := make(chan struct{})
	n := &neighbours{release: sync.OnceFunc(func() { close(released) })}
	n.model = modeltest.Start(t, func(call *modeltest.Call) {
		call.Usage(900, 100)
		switch prompt := call.Prompt(); {
		case prompt == "long":
			call.Text(strings.Repeat("word ", 40_000))
		case prompt == "loop" && len(call.Tools) > 0:
			call.ToolCall("call", "echo", `{"text":"again"}`)
		case prompt != "hold" || call.Wait(released):
			call.Text("done")
		}
	})
	agent := n.model.AgentTOML("a", "turn_depth = 60") + "context_window = 1000000\n" + mcptest.Start(t, mcptest.Options{}).TOML("notes")
	n.server = testkit.Start(t, testkit.Options{
		Args:  append([]string{"--enable-a2a", "--tenants", "tenants.toml"}, args...),
		Files: map[string]string{"config.toml": agent, "tenants.toml": neighbourEntry("hog", hogQuota) + neighbourEntry("calm", "")},
	})
	client := a2atest.Client{URL: n.server.URL, Binding: a2atest.RPC}
	n.hog, n.calm = client.With("X-API-Key", "hog-0123456789abcdef"), client.With("X-API-Key", "calm-0123456789abcdef")
	return n
}

// startUntilRefused starts turns until one gets 429, and returns those that started.
func startUntilRefused(t *testing.T, c a2atest.Client, next func(i int) *a2a.Message) (started []a2a.TaskID) {
	t.Helper()
	for i := range 100 {
		task, refusal := c.TrySend(t, a2atest.Immediate(next(i)))
		if refusal != nil {
			storetest.Equal(t, refusal.Status, http.StatusTooManyRequests)
			return started
		}
		started = append(started, task.ID)
	}
	t.Fatal("nothing was refused")
	return nil
}

func TestQueuedAndRunningTurnsLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "", "--max-running-turns", "40")
	held := startUntilRefused(t, n.hog, func(i int) *a2a.Message { return a2atest.TextIn(fmt.Sprint(i%4), "hold") })
	storetest.Equal(t, len(held), 36)
	a2atest.WantAnswer(t, n.calm.Send(t, a2atest.Text("hello")), "done")
	n.release()
	for _, id := range held {
		a2atest.WantAnswer(t, n.hog.Await(t, id), "done")
	}
	a2atest.WantAnswer(t, n.hog.Send(t, a2atest.Text("hello")), "done")
}

func TestLargeTurnsLeaveMemoryForOthers(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "", "--max-pending-bytes", "5000000")
	report := n.calm.Send(t, a2atest.Text("long"))
	var held []a2a.TaskID
	for _, size := range []int{1_000_000, 250_000, 100_000} {
		held = append(held, startUntilRefused(t, n.hog, func(int) *a2a.Message {
			message := a2atest.Text("hold")
			message.Metadata = map[string]any{"attachment": strings.Repeat("x", size)}
			return message
		})...)
	}
	storetest.Equal(t, n.calm.List(t, &a2a.ListTasksRequest{IncludeArtifacts: true}).Tasks, []*a2a.Task{n.calm.Get(t, report.ID)})
	a2atest.WantState(t, n.calm.Send(t, a2atest.Text("long")), a2a.TaskStateCompleted)

	// The hog has no room for the reply to its cancel, which takes effect all the same.
	_, _ = n.hog.TryCancel(t, held[0])
	n.server.AwaitLog(t, regexp.MustCompile("task="+string(held[0])+" state=TASK_STATE_CANCELED"))
}

func TestHistoriesCountAgainstMemory(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "", "--max-pending-bytes", "1000000")
	const conversations = 20
	for i := range conversations {
		n.hog.Send(t, a2atest.TextIn(fmt.Sprint(i), "long"))
	}
	held := startUntilRefused(t, n.hog, func(i int) *a2a.Message {
		n.model.Await(t, conversations+i) // the turn before has loaded its history
		return a2atest.TextIn(fmt.Sprint(i), "hold")
	})
	if len(held) < 8 || len(held) > 11 { // each counts about 140 KB, and turns start until three quarters of 1.8 MB is held
		t.Errorf("%d turns started", len(held))
	}
	a2atest.WantAnswer(t, n.calm.Send(t, a2atest.Text("hello")), "done")
	n.release()
	for _, id := range held {
		a2atest.WantAnswer(t, n.hog.Await(t, id), "done")
	}
}

func TestARetryOfALargeTaskIsWeighed(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "", "--max-pending-bytes", "2000000")
	message := a2atest.TextIn("report", "long")
	first := n.hog.Send(t, message)
	startUntilRefused(t, n.hog, func(int) *a2a.Message {
		large := a2atest.Text("hold")
		large.Metadata = map[string]any{"attachment": strings.Repeat("x", 200_000)}
		return large
	})
	storetest.Equal(t, a2atest.Refused(n.hog.TrySend(t, a2atest.Waiting(message)))(t, -32000).Status, http.StatusTooManyRequests)
	n.release()
	testkit.Eventually(t, "the retry has room", func() bool {
		again, refusal := n.hog.TrySend(t, a2atest.Waiting(message))
		return refusal == nil && again.ID == first.ID
	})
}

func TestRetriesTakeNoQuotaEvenForAMoment(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "max_concurrent_tasks = 1", "--session-store", "redis", "--session-store-url", redistest.Start(t).URL)
	done := make(chan struct{})
	var retriers sync.WaitGroup
	for range 4 {
		message := a2atest.TextIn("retried", "hello")
		n.hog.Send(t, message)
		retriers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					_, _ = n.hog.TrySend(t, a2atest.Waiting(message))
				}
			}
		})
	}
	defer retriers.Wait()
	defer close(done)
	for range 30 {
		a2atest.WantAnswer(t, n.hog.Send(t, a2atest.Text("new")), "done")
	}
}

func TestATokenQuotaStopsALoopAndAQueue(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "tokens_per_day = 2000")
	queue := []a2a.TaskID{n.hog.Start(t, a2atest.TextIn("queue", "hold")).ID}
	for range 5 {
		queue = append(queue, n.hog.Start(t, a2atest.TextIn("queue", "next")).ID)
	}
	n.model.Await(t, 1)
	storetest.Equal(t, n.hog.Send(t, a2atest.Text("loop")).Metadata["stopped_by"], any("quota"))
	n.release()
	a2atest.WantAnswer(t, n.hog.Await(t, queue[0]), "done")
	for _, id := range queue[1:] {
		storetest.Equal(t, a2atest.StatusText(n.hog.Await(t, id)), "The tenant reached its quota of tokens_per_day while the turn was queued.")
	}
	storetest.Equal(t, n.model.Count(), 4) // the held call, two of the loop and its wrap-up
}

func TestARemovedTenantsQueuedTurnsDoNotStart(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "")
	n.hog.Start(t, a2atest.TextIn("queue", "hold"))
	queued := n.hog.Start(t, a2atest.TextIn("queue", "next")).ID
	n.model.Await(t, 1)
	testkit.WriteFile(t, filepath.Join(n.server.Dir, "tenants.toml"), neighbourEntry("calm", ""))
	n.server.Signal(syscall.SIGHUP)
	testkit.Eventually(t, "the key is revoked", func() bool {
		_, refusal := n.hog.TryGet(t, &a2a.GetTaskRequest{ID: queued})
		return refusal != nil
	})
	n.release()
	n.server.AwaitLog(t, regexp.MustCompile("task="+string(queued)+" state=TASK_STATE_FAILED.*tenant was removed"))
	storetest.Equal(t, n.model.Count(), 1)
}
