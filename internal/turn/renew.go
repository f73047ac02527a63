package turn

import (
	"context"
	"slices"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// renewOnce keeps this replica's leases, and makes up for any wake that was lost.
func (r *Runner) renewOnce(ctx context.Context) {
	r.Hub.Poll()
	r.renew(ctx, slices.DeleteFunc(r.allTurns(), func(t *Turn) bool { return t.request.Unstored }))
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
		turns[i].applyStanding(standing)
	}
}

func (t *Turn) applyStanding(standing store.Standing) {
	switch {
	case t.gate.in(over):
	case standing.Lost:
		go t.end(lost)
	case standing.CancelRequested:
		go t.end(canceled)
	default:
		if standing.Watched {
			t.journal.noteWatched()
		}
		if standing.Runnable {
			t.runnable.raise()
		}
	}
}

func (r *Runner) wake(key task.Key) {
	if t := r.lookup(key); t != nil && !t.gate.in(over) {
		t.poll()
	}
	r.Hub.Wake(key)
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
