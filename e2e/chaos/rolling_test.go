package chaos_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
)

const (
	rollingRestarts = 3
	// rollingShare is how many of -turns there are for each one that the restarts get.
	rollingShare = 3
)

func TestRollingRestartsFailNoTurn(t *testing.T) {
	w := newWorld(t)
	load, handovers := max(*turns/rollingShare, 1), 0
	h := w.underLoad(load, func(<-chan struct{}) map[string]int {
		const stops = rollingRestarts * replicas
		for stop := range stops {
			testkit.Eventually(t, "the load goes on", func() bool { return w.model.Count() >= (stop+1)*load/(stops+1) })
			handovers += w.replace(stop % replicas)
		}
		return map[string]int{"SIGTERM": stops, "turns handed over": handovers}
	})
	for _, task := range h.final {
		if task.state == a2a.TaskStateFailed {
			t.Errorf("%s: failed: %s", task.prompt, task.reason)
		}
	}
	if len(h.final) != len(h.messages) {
		t.Errorf("%d messages made %d tasks", len(h.messages), len(h.final))
	}
	if handovers == 0 {
		t.Error("no turn was handed over, so the run shows nothing")
	}
}

// replace stops a replica and starts another in its place. It returns how many turns the old one
// handed over. Callers go on trying the old one throughout, as they do behind a slow load balancer.
func (w *world) replace(i int) (handovers int) {
	old := w.servers[i].Load()
	old.Signal(syscall.SIGTERM)
	if code := old.Wait(w.t); code != 0 {
		w.t.Errorf("a replica exited with %d", code)
	}
	w.start(i)
	return strings.Count(old.Logs(), "handed_over")
}
