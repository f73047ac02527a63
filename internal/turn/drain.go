package turn

import (
	"context"
	"time"
)

// Drain refuses new turns and waits until this replica holds none, or ctx ends. Meanwhile each turn
// that can move is handed to another replica at its next step.
//
// A model call gets three tenths of the time. One that needs longer would likely be cut off at the end anyway,
// and moving it early lets it start again sooner, while this replica can still relay it to its caller.
func (r *Runner) Drain(ctx context.Context) {
	r.draining.Store(true)
	r.announce(ctx)
	r.options.Logger.InfoContext(ctx, "no longer admitting", "turns", r.Running())
	r.Hub.Drain()
	if deadline, bounded := ctx.Deadline(); bounded {
		defer time.AfterFunc(time.Until(deadline)*3/10, func() {
			r.movingCalls.Store(true)
			r.handOverTurns()
		}).Stop()
	}
	r.awaitIdle(ctx)
}

func (r *Runner) awaitIdle(ctx context.Context) {
	r.mu.Lock()
	if r.running == 0 {
		r.mu.Unlock()
		return
	}
	if r.idle == nil {
		r.idle = make(chan struct{})
	}
	idle := r.idle
	r.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

func (r *Runner) handOverTurns() {
	for _, t := range r.allTurns() {
		if !r.movable(t) {
			continue
		}
		t.leaving.raise()
		if t.gate.inModelCall() && r.movingCalls.Load() {
			go t.end(handedOver)
		}
	}
}

func (r *Runner) movable(t *Turn) bool {
	return !t.request.Unstored && !t.pinned && r.offeredElsewhere(t.report.Agent)
}

func (r *Runner) endingAtClose(t *Turn) ending {
	if r.movable(t) {
		return handedOver
	}
	return interrupted("the server shut down")
}

// Close gives up the turns that are left, waits until the store has that or ctx ends, and then ends
// every reader. A turn cut off mid-step goes to another replica if there is one, which decides from
// its steps whether it can go on.
func (r *Runner) Close(ctx context.Context) {
	r.draining.Store(true)
	r.closing.Store(true)
	r.Hub.Drain()
	for _, t := range r.allTurns() {
		go t.end(r.endingAtClose(t))
	}
	r.awaitIdle(ctx)
	r.endLife()
	r.Hub.Close()
}
