package turn

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	// chunksToCompact is how many writes of a parent's log are read one by one before they are joined.
	chunksToCompact = 32
	// peerCancelTimeout bounds telling a peer that its task was canceled.
	peerCancelTimeout = 5 * time.Second
)

// takeOverIfRoom is takeOver for a task that nobody asked to cancel. If its tenant has no memory for it here, the new
// lease is left to lapse. The task then loses nothing but time, and meanwhile is not in the way of other due tasks.
func (r *Runner) takeOverIfRoom(key task.Key) error {
	footprint := r.options.Admission.Memory.NewFootprint(key.Tenant)
	defer footprint.Release() // by then the turn's own footprint counts the task
	err := r.takeOver(store.WithScale(r.life, &share.Scale{Footprint: footprint, UnderWay: true}), key, false, nil)
	if errors.Is(err, share.ErrNoRoom) {
		r.options.Logger.Info("a task waits for memory before it is taken over", "tenant", key.Tenant, "task", key.ID)
		return nil
	}
	return err
}

// takeOver claims a task, and carries its turn on or ends it. Losing the claim is no error. The
// header is that of a request to cancel, if one led here.
func (r *Runner) takeOver(ctx context.Context, key task.Key, force bool, header http.Header) error {
	lease := store.Lease{Key: key, Token: newToken()}
	record, err := r.options.Store.Claim(ctx, lease, force)
	if errors.Is(err, store.ErrHeld) || errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	t, damage := r.rebuild(ctx, lease, record, header)
	parked := task.Parked(record.State)
	r.enter()
	t.open()
	switch {
	case damage != nil:
		go t.endAndTellAgent(failure(&content.Failure{Reason: task.UnreadableReason, Cause: damage}))
	case record.CancelRequested:
		go t.endAndTellAgent(canceled)
	case t.untilDeadline() <= 0:
		go t.endAndTellAgent(t.timedOut())
	case parked && !t.waits():
		go t.endAndTellAgent(failed(Expired, "The request for input expired without an answer."))
	case t.agent == nil:
		go t.end(interrupted("its replica stopped, and no other has its agent"))
	case t.pinned && !parked:
		go t.end(interrupted("its replica stopped, and the request headers that it needs cannot be read from the store"))
	default:
		r.start(t)
	}
	return nil
}

// rebuild makes the turn of a task that was just claimed, with its reservation. If part of the log is unreadable it
// returns the turn all the same, so that the task can be failed.
func (r *Runner) rebuild(ctx context.Context, lease store.Lease, record *store.Record, header http.Header) (_ *Turn, damage error) {
	log := task.Decode(record.Stored())
	loaded, damage := log.Mark(), log.Damage()
	log.AddLease(lease.Token)
	t := r.newTurn(inTraceOf(ctx, log), r.options.Agents.Find(record.Agent), log, r.options.Store, lease)
	t.journal.seq, t.report.TakenOver, t.report.Resumed = record.Seq, true, damage == nil && suspension(log.Steps()) != nil
	// The first write normally replaces the whole stored log, which makes every mirror read it afresh. A parent is resumed
	// too often for that, so it appends until its log is in many pieces.
	if t.report.Resumed && len(record.Chunks) < chunksToCompact {
		t.journal.stored = loaded
	}
	t.request.Ordinal, t.request.Recovered = record.Ordinal, !record.StartedAt.IsZero()
	t.restoreHeaders(log.Prompt(), header)
	if t.request.Recovered {
		t.startClock(record.StartedAt)
	}
	reserve := r.options.Admission.Resume
	if t.request.Parent != nil && !t.request.Recovered {
		reserve = r.options.Admission.Enqueue
	}
	t.setReservation(reserve(messageOf(lease.Caller, log.FirstPrompt())))
	t.request.Memory.Force(log.Weight())
	return t, damage
}

// endAndTellAgent ends a turn that is not running, and lets its agent stop what it left outside.
func (t *Turn) endAndTellAgent(e ending) {
	// Without the caller's headers the agent would fall back to its static credentials.
	credentialed := !t.pinned || t.agent != nil && t.runner.options.Agents.Forwarded(t.agent, t.request.Header) != nil
	canceler, hasOutsideWork := t.agent.(agent.Canceler)
	if t.end(e) && hasOutsideWork && t.request.Recovered && credentialed {
		ctx, cancel := context.WithTimeout(t.base, peerCancelTimeout)
		defer cancel()
		t.logPanic("an agent's cancel", func() { canceler.Cancel(ctx, t) })
	}
}
