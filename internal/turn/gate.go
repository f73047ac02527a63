package turn

import (
	"cmp"
	"context"
	"sync"

	"github.com/aura-gateway/aura/internal/task"
)

// phase is how far a turn has got on this replica. It only moves forward.
type phase int

const (
	// queued turns wait for the earlier turns of their conversation or, if they are children, for a place.
	queued phase = iota
	running
	// over turns take nothing more from their agent. Their ending may still be on its way to the store.
	over
)

// gate lets an agent add to its turn's log until the turn is over, so that nothing follows the turn's end.
type gate struct {
	// mu guards the other fields, and the usage and first output in the turn's report. It is taken only in this file.
	mu    sync.Mutex
	phase phase
	call  openCall
	// weighed is the size of the log that the turn's memory covers.
	weighed int
	// begun says that the agent has begun a step on this replica.
	begun bool
}

func (g *gate) in(p phase) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.phase == p
}

func (g *gate) markRunning() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.phase = max(g.phase, running)
}

func (g *gate) inModelCall() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.call.start != nil
}

// unlessOver runs work under the gate's lock, so the turn cannot end meanwhile. If the turn is over, it returns why.
// Methods whose names end in Locked are called from such work.
func (t *Turn) unlessOver(work func() error) error {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	if t.gate.phase == over {
		return t.stopped()
	}
	return work()
}

// show adds to the log, shows it to readers here, and has it stored soon. It runs for every piece of text, so it takes
// the lock itself and spares the stack the two frames of unlessOver.
func (t *Turn) show(add func(*task.Log)) error {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	if t.gate.phase == over {
		return t.stopped()
	}
	err := t.addLocked(add)
	if err == nil {
		t.journal.schedule(false)
	}
	return err
}

// stopped is the error for an agent that goes on after its turn is over.
func (t *Turn) stopped() error { return cmp.Or(context.Cause(t.clock.settling), task.ErrAbandoned) }

// closeGate makes the turn over. It reports whether the turn had left its queue, and whether this call was the first.
func (t *Turn) closeGate(e *ending) (started, first bool) {
	g := &t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.phase == over {
		return false, false
	}
	// Neither step can fail to encode, and the turn ends whatever its size.
	if g.call.start != nil {
		_ = t.addStepLocked(g.call.cutOff(), nil)
	}
	// A handover says that no call is in doubt. After a crash, that is true only once the agent has begun a new step.
	if e.name == HandedOver && g.phase == running && (g.begun || !t.request.Recovered) {
		_ = t.addStepLocked(task.Step{Handover: true}, nil)
	}
	started = g.phase == running
	g.phase = over
	t.journal.clearTimer(true)
	t.clock.freeze()
	return started, true
}
