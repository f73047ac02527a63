// Package chaos_test runs three replicas under load while they and their Redis are killed, frozen
// and cut off. It records what callers, the model and the tools saw, and checks that afterwards.
package chaos_test

import (
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
)

var (
	seed  = flag.Uint64("seed", 1, "decides the turns and the faults; timing still varies")
	turns = flag.Int("turns", 600, "how many messages to send")
)

const (
	turnInterval = 40 * time.Millisecond
	maxInFlight  = 500
)

func TestChaos(t *testing.T) {
	began := time.Now()
	w := newWorld(t)
	h := &history{messages: make([]*message, *turns)}
	var callers sync.WaitGroup
	defer callers.Wait()
	sent := make(chan struct{})
	callers.Go(func() {
		defer close(sent)
		slots, ticker := make(chan struct{}, maxInFlight), time.NewTicker(turnInterval)
		defer ticker.Stop()
		for i := range h.messages {
			c := newCaller(w, i, rand.New(rand.NewPCG(*seed, uint64(i)+1)))
			h.messages[i] = c.message
			<-ticker.C
			slots <- struct{}{}
			callers.Go(func() {
				c.run()
				<-slots
			})
		}
	})
	faults := w.injectFaults(rand.New(rand.NewPCG(*seed, 0)), sent)
	callers.Wait()

	h.final = w.settledTasks()
	h.modelCalls, h.toolRuns = w.modelCalls(), w.tools.Runs(tool)
	for _, violation := range h.violations() {
		t.Error(violation)
	}
	outcomes := h.outcomes()
	t.Logf("seed %d, %d turns in %v\nfaults: %v\noutcomes: %v", *seed, *turns, time.Since(began).Round(time.Second), faults, outcomes)
	if outcomes[string(a2a.TaskStateCompleted)] < *turns/2 {
		t.Error("too few turns completed for the run to show anything")
	}
}

// settledTasks lists every task, once none is working or patience has run out.
func (w *world) settledTasks() map[a2a.TaskID]outcome {
	client := w.client(0)
	for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); time.Sleep(retryPause) {
		if page, refusal := client.TryList(w.t, &a2a.ListTasksRequest{Status: a2a.TaskStateWorking}); refusal == nil && page.TotalSize == 0 {
			break
		}
	}
	tasks := map[a2a.TaskID]outcome{}
	for request := (&a2a.ListTasksRequest{PageSize: 100}); ; {
		page := client.List(w.t, request)
		for _, task := range page.Tasks {
			tasks[task.ID] = outcomeOf(client.Get(w.t, task.ID))
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return tasks
		}
	}
}
