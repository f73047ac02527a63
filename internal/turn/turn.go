package turn

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// phase is how far a turn has got on this replica. It only moves forward.
type phase int

const (
	// queued turns wait for the earlier turns of their conversation or, if they are children, for a place.
	queued phase = iota
	running
	// over turns take nothing more from their agent. Their ending may still be on its way to the store.
	over
)

// Turn is one message being worked on by this replica. It implements agent.Turn.
type Turn struct {
	runner  *Runner
	agent   agent.Agent
	request task.Request
	report  Report
	// earlier and unstored are what the store would hold of an unstored turn's conversation.
	earlier     []task.Exchange
	unstored    *unstoredConversation
	family      family
	referrals   referrals
	pinned      bool
	reservation *admission.Reservation
	// asked comes before the turn's admission, so that any erasure which found its task is later. An unstored child has its root's.
	asked time.Time

	// base carries values and never ends. working ends at the turn timeout, and settling after it.
	base, working, settling   context.Context
	stopWorking, stopSettling context.CancelCauseFunc

	feed    follow.Feed
	journal journal
	polling atomic.Bool

	// mu guards the fields below, and the report's usage and first output. It is held while the agent adds
	// to the feed, so that nothing follows the turn's end.
	mu       sync.Mutex
	phase    phase
	deadline *time.Timer
	runnable signal
	leaving  signal
	news     signal
	call     openCall
	// weighed is the size of the log that the turn's memory covers.
	weighed int
	// begun says that the agent has begun a step on this replica.
	begun bool
}

// signal is a channel that is closed once, and made only if someone asks for it.
type signal struct {
	raised  bool
	channel chan struct{}
}

func (s *signal) waitLocked() <-chan struct{} {
	if s.channel == nil {
		if s.channel = make(chan struct{}); s.raised {
			close(s.channel)
		}
	}
	return s.channel
}

func (s *signal) raiseLocked() {
	if !s.raised && s.channel != nil {
		close(s.channel)
	}
	s.raised = true
}

// newTurn makes a queued turn of the log's latest prompt. The writer is nil for an unstored one.
func (r *Runner) newTurn(ctx context.Context, worker agent.Agent, log *task.Log, writer store.Writer, lease store.Lease) *Turn {
	prompt := log.Prompt()
	t := &Turn{runner: r, agent: worker, pinned: prompt.Pinned && prompt.Sealed == "", base: context.WithoutCancel(ctx), asked: time.Now()}
	t.feed.Open(log)
	t.weighed = log.Size()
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

// reserve gives the turn its reservation, before it is opened.
func (t *Turn) reserve(reservation *admission.Reservation) {
	t.reservation, t.request.Memory = reservation, reservation.Memory
	t.feed.CountWith(reservation.Memory)
}

// startClock takes the turn out of the queue. Its timeout counts from the given time.
func (t *Turn) startClock(at time.Time) {
	t.journal.setStartedAt(at)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.phase = max(t.phase, running)
}

func (t *Turn) in(p phase) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.phase == p
}

// open makes the turn live. From here on it must end.
func (t *Turn) open() {
	t.report.Began = time.Now()
	for _, observer := range t.runner.options.Observers {
		t.base = observer.TurnStarted(t.base, &t.report)
	}
	t.working, t.stopWorking = context.WithCancelCause(t.base)
	t.settling, t.stopSettling = context.WithCancelCause(t.base)
	t.runner.register(t)
}

func (t *Turn) run() {
	var outcome task.Outcome
	err := catch(func() (err error) {
		if err = t.awaitStart(); err != nil {
			return err
		}
		if outcome, err = t.work(); err != nil {
			return err
		}
		return t.checkOutcome(&outcome)
	})
	t.endWith(&outcome, err)
}

// checkOutcome refuses an outcome that the store should not take.
func (t *Turn) checkOutcome(outcome *task.Outcome) error {
	// A full store refuses neither a small follow-up nor a turn's last write, so without this a task that
	// keeps asking could grow past its tenant's share.
	if t.request.FollowUp() && task.Parked(outcome.State) {
		if err := t.flush(time.Time{}); err != nil {
			return err
		}
	}
	return checkStatus(outcome.Message, outcome.Metadata)
}

// endWith ends the turn with what its work came to.
func (t *Turn) endWith(outcome *task.Outcome, err error) {
	if errors.Is(err, errApprovalExpired) {
		t.endAndTellAgent(failed(Expired, "The request for approval expired without a decision."))
		return
	}
	t.end(t.conclude(*outcome, err))
}

var errPanic = errors.New("panic")

// catch returns a panic as an error that wraps errPanic and has the stack.
func catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, value, debug.Stack())
		}
	}()
	return work()
}

// awaitStart waits out the conversation's queue, sets the deadline, and readies the steps for the agent.
func (t *Turn) awaitStart() error {
	if t.report.refusal != nil {
		return t.report.refusal
	}
	if t.in(queued) {
		if err := t.awaitQueue(); err != nil {
			return err
		}
	}
	if err := t.setDeadline(); err != nil {
		return err
	}
	return t.openDecisions(t.working, t.Steps())
}

func (t *Turn) setDeadline() error {
	left := t.timeLeft()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.phase == over {
		return task.ErrAbandoned
	}
	t.setDeadlineLocked(left)
	return nil
}

func (t *Turn) awaitQueue() error {
	t.mu.Lock()
	runnable, leaving := t.runnable.waitLocked(), t.leaving.waitLocked()
	t.mu.Unlock()
	if t.request.Parent != nil { // a child is in no queue, and waits only for a place
		runnable = t.reservation.Waiting()
	} else {
		t.poll() // its wake may have come before the turn was registered
	}
	if runnable != nil {
		select {
		case <-runnable:
		case <-leaving:
			return agent.ErrHandover
		case <-t.working.Done():
			return context.Cause(t.working)
		}
	}
	if t.runner.closing.Load() { // the turn before it was just cut off, and this one is next
		return task.ErrAbandoned
	}
	if err := t.reservation.Recheck(t.base); err != nil {
		return err
	}
	if err := t.flush(now()); err != nil {
		return err
	}
	t.startClock(now()) // an outage of the store counts as time in the queue
	return nil
}

// conclude turns what Run returned into an ending.
func (t *Turn) conclude(outcome task.Outcome, err error) ending {
	answered := err == nil && (outcome.State == "" || outcome.State == a2a.TaskStateCompleted || task.Parked(outcome.State))
	switch {
	case errors.Is(err, agent.ErrHandover):
		return handedOver
	case errors.Is(err, task.ErrAbandoned) && t.runner.closing.Load():
		return t.runner.lastResort(t)
	case !answered && errors.Is(context.Cause(t.working), task.ErrTimedOut):
		return t.timedOut()
	case errors.Is(err, agent.ErrSuspended):
		return suspended
	case err != nil:
		return failure(err)
	case !answered && !outcome.State.Terminal():
		return failure(fmt.Errorf("the agent stopped in state %s", outcome.State))
	case task.Parked(outcome.State) && t.request.Unattended && !t.waits():
		return failure(&content.Failure{Reason: "The agent needs more input, and nobody can be asked for it here."})
	default:
		return settled(outcome)
	}
}
