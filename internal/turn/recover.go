package turn

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/store"
)

const (
	orphanBatch    = 512
	claimsInFlight = 32
	// unknownAgentWait is how long a turn whose agent no replica announces waits for one to appear.
	unknownAgentWait = 3 * time.Second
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
		r.handOverTurns()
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
