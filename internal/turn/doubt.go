package turn

import (
	"context"
	"errors"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// maxDoubtful bounds what an outage can pile up. The rest are found when their leases lapse.
const maxDoubtful = 1024

// doubtfulTurn is a send that was refused because the store did not answer, though the store may have admitted it. If
// it were left alone, its lease would lapse, it would count as interrupted, and its retry would be refused.
type doubtfulTurn struct {
	*Turn
	request *store.Admission
	message admission.Message
	// memory is the refused request's footprint, which counts the prompt until the doubt is resolved.
	memory *share.Footprint
}

func (r *Runner) doubt(d doubtfulTurn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.doubtful) < maxDoubtful {
		d.memory.Hold()
		r.doubtful = append(r.doubtful, d)
	}
}

// resolveDoubtful runs each doubtful turn that a retry is waiting for, and fails the rest as unstarted, so that
// a later retry runs.
func (r *Runner) resolveDoubtful() {
	r.mu.Lock()
	doubtful := r.doubtful
	r.doubtful = nil
	r.mu.Unlock()
	for _, d := range doubtful {
		go func() {
			defer d.memory.Release()
			if r.runIfAwaited(d) {
				return
			}
			e := interrupted("the store was unavailable when it arrived, so it never started")
			d.closeGate(&e)
			if err := d.journal.commit(d.base, d.statusFor(&e, false), store.Finish, 0); err != nil && !errors.Is(err, store.ErrFenced) {
				r.options.Logger.DebugContext(d.base, "could not close a refused turn", "error", err)
			}
		}()
	}
}

func (r *Runner) runIfAwaited(d doubtfulTurn) bool {
	ctx := context.WithoutCancel(d.base)
	standings, err := retryWhileAway(r.life, func() ([]store.Standing, error) { return r.options.Store.Renew(ctx, []store.Lease{d.request.Lease}) })
	if err != nil || !standings[0].Watched || r.enterUnlessDraining() != nil {
		return false
	}
	// The store has the turn, so a repeat only gives the answer that was lost.
	admitted, err := retryWhileAway(r.life, func() (store.Admitted, error) { return r.options.Store.Admit(ctx, d.request) })
	if err != nil || admitted.Seen != "" {
		r.leave(nil)
		return false
	}
	reservation := r.options.Admission.Resume(d.message)
	reservation.Memory.Force(follow.View(&d.feed, (*task.Log).Weight))
	r.launch(d.Turn, reservation, admitted, d.request.At, nil).Close()
	return true
}
