package turn

import (
	"context"
	"slices"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// renewOnce keeps this replica's leases, and makes up for any wake that was lost.
func (r *Runner) renewOnce(ctx context.Context) {
	turns, mirrors := r.snapshot()
	for _, m := range mirrors {
		m.poke()
	}
	r.renew(ctx, slices.DeleteFunc(turns, func(t *Turn) bool { return !t.report.Stored }))
}

func (r *Runner) renew(ctx context.Context, turns []*Turn) {
	if len(turns) == 0 {
		return
	}
	leases := make([]store.Lease, len(turns))
	for i, t := range turns {
		leases[i] = t.journal.lease
	}
	standings, err := r.options.Store.Renew(ctx, leases)
	if err != nil {
		r.options.Logger.DebugContext(ctx, "could not renew every lease", "error", err)
	}
	for i, standing := range standings {
		turns[i].learn(standing)
	}
}

func (t *Turn) learn(standing store.Standing) {
	switch {
	case t.over.Load():
	case standing.Lost:
		go t.end(lost)
	case standing.CancelRequested:
		go t.end(canceled)
	default:
		if standing.Watched {
			t.noteWatched()
		}
		if standing.Runnable {
			t.mu.Lock()
			t.runnable.raiseLocked()
			t.mu.Unlock()
		}
	}
}

func (r *Runner) wake(key task.Key) {
	t, m := r.lookup(key)
	if t != nil && !t.over.Load() {
		t.poll()
	}
	if m != nil {
		m.poke()
	}
}

// poll asks the store about the turn's lease, in the background.
func (t *Turn) poll() {
	if !t.polling.Swap(true) {
		go func() {
			t.polling.Store(false)
			t.runner.renew(t.runner.life, []*Turn{t})
		}()
	}
}
