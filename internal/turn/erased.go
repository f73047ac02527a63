package turn

import (
	"context"
	"slices"
	"sync"

	"github.com/aura-gateway/aura/internal/task"
)

// CancelErased ends this replica's unstored turns whose caller has been erased since they were asked for. The
// store cannot reach such a turn, so this runs on each beat.
func (r *Runner) CancelErased(ctx context.Context) {
	r.cancelErased(ctx, slices.DeleteFunc(r.allTurns(), func(t *Turn) bool { return !t.request.Unstored }))
}

func (r *Runner) cancelErased(ctx context.Context, turns []*Turn) {
	if len(turns) == 0 {
		return
	}
	callers := make([]task.Caller, len(turns))
	for i, t := range turns {
		callers[i] = t.request.Caller
	}
	times, err := r.options.Store.ErasedAt(ctx, callers)
	if err != nil {
		r.options.Logger.DebugContext(ctx, "could not look for erased callers", "error", err)
	}
	var endings sync.WaitGroup
	for i, at := range times {
		if t := turns[i]; at.After(t.asked) {
			endings.Go(func() { t.end(canceled) })
		}
	}
	endings.Wait()
}
