package turn

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// Turn is one message being worked on by this replica. It implements agent.Turn.
//
// It has no lock of its own: each part that changes has one. run.go follows it from its queue to its result, and
// ending.go from there to the store.
type Turn struct {
	runner  *Runner
	agent   agent.Agent
	request task.Request
	report  Report
	// earlier and unstored are what the store would hold of an unstored turn's conversation.
	earlier   []task.Exchange
	unstored  *unstoredConversation
	family    family
	referrals referrals
	// pinned says that the turn needs request headers which are not in the store, so it cannot move.
	pinned      bool
	reservation *admission.Reservation
	// asked comes before the turn's admission, so that any erasure which found its task is later. An unstored child has its root's.
	asked time.Time

	// base is the context for work that must outlast the agent, such as the last write. It carries values and never ends.
	base  context.Context
	clock clock

	// The agent writes through the gate to the feed, which readers follow and the journal copies to the store.
	gate    gate
	feed    follow.Feed
	journal journal

	// runnable is raised when the turn may leave its conversation's queue, leaving when it should move to another
	// replica, and news when a child or an approver has some.
	runnable, leaving, news signal
	// polling says that a look at the lease is about to start.
	polling atomic.Bool
}

// newTurn makes a queued turn of the log's latest prompt. The writer is nil for an unstored one.
func (r *Runner) newTurn(ctx context.Context, worker agent.Agent, log *task.Log, writer store.Writer, lease store.Lease) *Turn {
	prompt := log.Prompt()
	t := &Turn{runner: r, agent: worker, pinned: prompt.Pinned && prompt.Sealed == "", base: context.WithoutCancel(ctx), asked: time.Now()}
	t.feed.Open(log)
	t.gate.weighed = log.Size()
	t.journal = journal{
		store: writer, lease: lease, feed: &t.feed, life: r.life, epoch: r.made, maxBlobBytes: r.options.Limits.MaxBlobBytes,
		onTimer: t.flushInBackground, writing: make(chan struct{}, 1),
	}
	t.request = task.Request{
		Key:                 lease.Key,
		ContextID:           prompt.ContextID,
		Message:             prompt.Message,
		Files:               log.FirstPrompt().Files,
		OutputSchema:        log.FirstPrompt().OutputSchema,
		Turn:                log.FollowUps(),
		Unstored:            writer == nil,
		Metadata:            prompt.Metadata,
		AcceptedOutputModes: prompt.AcceptedOutputModes,
		Hops:                prompt.Hops,
		Unattended:          prompt.Unattended,
		Parent:              prompt.Parent,
		Audit:               r.options.Audit.Trail(),
	}
	t.report = Report{Request: &t.request, Agent: prompt.Agent, turn: t}
	return t
}

// setReservation gives the turn its reservation, before it is opened.
func (t *Turn) setReservation(reservation *admission.Reservation) {
	t.reservation, t.request.Memory = reservation, reservation.Memory
	t.feed.CountWith(reservation.Memory)
}

// startClock takes the turn out of the queue. Its timeout counts from the given time.
func (t *Turn) startClock(at time.Time) {
	t.journal.setStartedAt(at)
	t.gate.markRunning()
}

// open makes the turn live. From here on it must end.
func (t *Turn) open() {
	t.report.Began = time.Now()
	for _, observer := range t.runner.options.Observers {
		t.base = observer.TurnStarted(t.base, &t.report)
	}
	t.clock.init(t.base)
	t.runner.register(t)
}
