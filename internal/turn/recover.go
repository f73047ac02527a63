package turn

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	orphanBatch    = 512
	claimsInFlight = 32
	// chunksToCompact is how many writes of a parent's log are read one by one before they are joined.
	chunksToCompact = 32
	// unknownAgentWait is how long a turn whose agent no replica announces waits for one to appear.
	unknownAgentWait = 3 * time.Second
	// peerCancelTimeout bounds telling a peer that its task was canceled.
	peerCancelTimeout = 5 * time.Second
)

// recoverOnce takes over the tasks that have no holder.
func (r *Runner) recoverOnce(ctx context.Context) {
	// With part of a cluster away this fails, but the rest may still have orphans.
	if r.announce(ctx) {
		r.resolveDoubtful()
	}
	for more := true; more && ctx.Err() == nil; {
		orphans, err := r.options.Store.Due(ctx, orphanBatch)
		if err != nil {
			r.options.Logger.DebugContext(ctx, "could not list every orphaned task", "error", err)
		}
		var claims errgroup.Group
		claims.SetLimit(claimsInFlight)
		wanted := 0
		for _, orphan := range orphans {
			if r.wants(orphan) {
				wanted++
				claims.Go(func() error { return r.takeOverIfRoom(orphan.Key) })
			}
		}
		err = claims.Wait()
		if err != nil {
			r.options.Logger.WarnContext(ctx, "could not take over a task", "error", err)
		}
		more = err == nil && wanted >= orphanBatch/2
	}
}

// announce offers this replica's agents, or none while it drains, and learns what others offer.
func (r *Runner) announce(ctx context.Context) bool {
	var offered []string
	if !r.draining.Load() {
		offered = r.options.Agents.IDs()
	}
	ids, err := r.options.Store.Announce(ctx, offered)
	if err != nil {
		r.options.Logger.DebugContext(ctx, "could not announce this replica", "error", err)
		return false
	}
	elsewhere := make(map[string]bool, len(ids))
	for _, id := range ids {
		elsewhere[id] = true
	}
	r.mu.Lock()
	r.elsewhere = elsewhere
	r.mu.Unlock()
	if r.draining.Load() {
		r.sendAway()
	}
	return true
}

func (r *Runner) offeredElsewhere(agentID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.elsewhere[agentID]
}

func (r *Runner) wants(orphan store.Orphan) bool {
	switch {
	case r.lookup(orphan.Key) != nil: // a renewal is on its way
		return false
	case r.draining.Load():
		// It was handed to a replica that has left too, and its caller is still waiting here.
		return r.Hub.Awaited(orphan.Key) && !r.offeredElsewhere(orphan.Agent) && r.options.Agents.Find(orphan.Agent) != nil
	case r.options.Agents.Find(orphan.Agent) != nil:
		return true
	default:
		return !r.offeredElsewhere(orphan.Agent) && orphan.Overdue >= unknownAgentWait
	}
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
	log := task.Decode(record.Stored())
	loaded, damage := log.Mark(), log.Damage()
	log.AddLease(lease.Token)
	t := r.newTurn(inTraceOf(ctx, log), r.options.Agents.Find(record.Agent), log, r.options.Store, lease)
	t.journal.seq, t.report.TakenOver, t.report.Resumed = record.Seq, true, damage == nil && suspension(log.Steps()) != nil
	// The zero mark makes the first write whole, which also resets every mirror. A parent is resumed too often for that.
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
	t.reserve(reserve(messageOf(key.Caller, log.FirstPrompt())))
	parked := task.Parked(record.State)
	t.request.Memory.Force(log.Weight())
	_ = r.enter(false) // never refused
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

// endAndTellAgent ends a turn that is not running, and lets its agent stop what it left outside.
func (t *Turn) endAndTellAgent(e ending) {
	// Without the caller's headers the agent would fall back to its static credentials.
	credentialed := !t.pinned || t.agent != nil && t.runner.options.Agents.Forwarded(t.agent, t.request.Header) != nil
	canceler, hasOutsideWork := t.agent.(agent.Canceler)
	if t.end(e) && hasOutsideWork && t.request.Recovered && credentialed {
		ctx, cancel := context.WithTimeout(t.base, peerCancelTimeout)
		defer cancel()
		t.survive("an agent's cancel", func() { canceler.Cancel(ctx, t) })
	}
}
