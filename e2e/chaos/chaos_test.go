// Package chaos_test runs three replicas under load while they and their Redis are killed, frozen,
// cut off and redeployed. It records what callers, the model and the tools saw, and checks that afterwards.
package chaos_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/testkit"
)

var (
	seed  = flag.Uint64("seed", 1, "decides the turns and the faults; timing still varies")
	turns = flag.Int("turns", 600, "the least number of messages to send")
)

const (
	turnInterval  = 40 * time.Millisecond
	maxInFlight   = 500
	maxExtraTurns = 2000
)

func TestChaos(t *testing.T) {
	w := newWorld(t)
	h := w.underLoad(*turns, func(sent <-chan struct{}) map[string]int {
		return w.injectFaults(rand.New(rand.NewPCG(*seed, 0)), sent)
	})
	if h.outcomes()[string(a2a.TaskStateCompleted)] < *turns/2 {
		t.Error("too few turns completed for the run to show anything")
	}
}

// underLoad sends turns while disturb runs, and checks what came of them.
func (w *world) underLoad(turns int, disturb func(sent <-chan struct{}) (faults map[string]int)) *history {
	began := time.Now()
	h := &history{}
	var callers sync.WaitGroup
	defer callers.Wait()
	sent := make(chan struct{})
	// The load lasts as long as the disturbance does, within a bound.
	disturbing, calm := context.WithCancel(w.t.Context())
	defer calm()
	callers.Go(func() {
		slots, ticker := make(chan struct{}, maxInFlight), time.NewTicker(turnInterval)
		defer ticker.Stop()
		for i := 0; i < turns || disturbing.Err() == nil && i < turns+maxExtraTurns; i++ {
			c := newCaller(w, i, rand.New(rand.NewPCG(*seed, uint64(i)+1)))
			h.messages = append(h.messages, c.message)
			<-ticker.C
			slots <- struct{}{}
			callers.Go(func() {
				c.run()
				<-slots
			})
			if i == turns-1 {
				close(sent)
			}
		}
	})
	faults := disturb(sent)
	calm()
	callers.Wait()

	h.final = w.settledTasks()
	w.checkLedger()
	h.modelCalls, h.toolRuns = w.modelCalls(), w.tools.Runs(tool)
	h.auditStarts, h.auditEnds = w.audited(audit.ToolStart, ""), w.audited(audit.ToolEnd, audit.Succeeded)
	w.t.Logf("%d side effects, with %d starts and %d successes in the audit logs", len(h.toolRuns), len(h.auditStarts), len(h.auditEnds))
	for _, violation := range h.violations() {
		w.t.Error(violation)
	}
	w.t.Logf("seed %d, %d turns in %v\nfaults: %v\noutcomes: %v", *seed, len(h.messages), time.Since(began).Round(time.Second), faults, h.outcomes())
	return h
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
		request.PageToken = page.NextPageToken
		if request.PageToken == "" {
			return tasks
		}
	}
}
