package turn

import (
	"context"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// unstoredConversation is what the store would hold for a turn that leaves nothing in it, and for its children.
type unstoredConversation struct {
	mu    sync.Mutex
	blobs store.BlobSet
	// tasks counts the ordinals in use.
	tasks    int
	children []*unstoredChild
}

type unstoredChild struct {
	*Turn
	// follower keeps the child's log counted until the root ends.
	follower *follow.Follower
}

// AdmitUnstored runs a turn that leaves nothing in the store, after these earlier exchanges. It is
// canceled when its follower is closed. The report may be read once it has settled.
func (r *Runner) AdmitUnstored(ctx context.Context, spec *Spec, reservation *admission.Reservation, earlier []task.Exchange) (*follow.Follower, *Report, error) {
	if err := r.enterUnlessDraining(); err != nil {
		reservation.Release(ctx, admission.Unused)
		return nil, nil, err
	}
	key := task.Key{Caller: spec.Caller, ID: task.NewID(task.ConversationOf(spec.Caller, spec.Prompt.ContextID))}
	t, _ := r.prepare(ctx, spec, nil, store.Lease{Key: key, Token: newToken()})
	t.earlier, t.unstored = earlier, &unstoredConversation{tasks: len(earlier) + 1}
	t.request.Chat = spec.Chat
	t.unstored.addBlobs(t.pack(spec.Blobs), r.options.Limits.MaxBlobBytes)
	return r.launch(t, reservation, store.Admitted{Ordinal: len(earlier)}, spec.Prompt.At, func() { t.end(canceled) }), &t.report, nil
}

// startUnstoredChild runs a child that cannot outlive this replica, any more than its parent can.
func (t *Turn) startUnstoredChild(spec *Spec) error {
	r, c := t.runner, t.unstored
	child, log := r.prepare(t.base, spec, nil, store.Lease{Key: task.Key{Caller: spec.Caller, ID: spec.child.ID}, Token: newToken()})
	child.unstored, child.asked = c, t.asked
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.children {
		if other.request.ContextID != child.request.ContextID {
			continue
		}
		exchange, err := task.ReadExchange(follow.View(&other.feed, (*task.Log).Stored), other.request.Ordinal, true)
		if err == nil {
			err = t.openDecisions(t.clock.working, exchange.Steps)
		}
		if err != nil {
			return err
		}
		child.earlier = append(child.earlier, *exchange)
	}
	r.enter()
	reservation := r.options.Admission.Enqueue(spec.Message())
	reservation.Memory.Force(log.Weight())
	follower := r.launch(child, reservation, store.Admitted{Ordinal: c.tasks, Queued: reservation.Waiting() != nil}, spec.Prompt.At, nil)
	c.tasks, c.children = c.tasks+1, append(c.children, &unstoredChild{child, follower})
	return nil
}

func (c *unstoredConversation) child(id a2a.TaskID) (*unstoredChild, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, child := range c.children {
		if child.request.ID == id {
			return child, nil
		}
	}
	return nil, store.ErrNotFound
}

// cancel ends a child, and returns it as it ended.
func (c *unstoredConversation) cancel(ctx context.Context, id a2a.TaskID) (*a2a.Task, error) {
	child, err := c.child(id)
	if err != nil {
		return nil, err
	}
	child.end(canceled)
	return child.follower.Wait(ctx)
}

func (c *unstoredConversation) addBlobs(blobs []store.Blob, maxBytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blobs.Add(blobs, maxBytes)
}

func (c *unstoredConversation) getBlobs(names []string) [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blobs.Get(names)
}

// close is called when the root has ended, and so every child has.
func (c *unstoredConversation) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, child := range c.children {
		child.follower.Close()
	}
}
