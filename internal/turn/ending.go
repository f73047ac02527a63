package turn

import (
	"cmp"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/panics"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const defaultWait = 24 * time.Hour

// ending is a decision to stop working on a turn. With no State it changes no status.
type ending struct {
	task.Outcome
	name Ending
	// stop is what the agent is told, if it is still running.
	stop  error
	cause error
	// inDoubt refuses retries, unless the turn turns out never to have started.
	inDoubt bool
	// transient says that the turn failed by a fault that may be gone when the message is sent again.
	transient bool
}

var (
	canceled   = ending{name: Canceled, stop: task.ErrCanceled, Outcome: task.Outcome{State: a2a.TaskStateCanceled}}
	handedOver = ending{name: HandedOver}
	suspended  = ending{name: Suspended, Outcome: task.Outcome{Wait: suspendedPoll}}
	lost       = ending{name: Lost}
)

func lostBy(cause error) ending { return ending{name: Lost, cause: cause} }

func settled(outcome task.Outcome) ending {
	outcome.State = cmp.Or(outcome.State, a2a.TaskStateCompleted)
	return ending{name: Settled, Outcome: outcome}
}

func failed(name Ending, reason string) ending {
	return ending{name: name, stop: task.ErrFailed, inDoubt: name == Interrupted, Outcome: task.Outcome{
		State:    a2a.TaskStateFailed,
		Message:  a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(reason)),
		Metadata: map[string]any{"error": reason, "reason": string(name)},
	}}
}

func failure(err error) ending {
	e := failed(Failed, "The agent failed because of an internal error.")
	if known, ok := errors.AsType[*content.Failure](err); ok {
		name := Failed
		if known.Kind == content.Interrupted {
			name = Interrupted
		}
		e = failed(name, known.Reason)
		e.transient = known.Kind == content.Unavailable || known.Kind == content.Exhausted
	}
	e.cause = err
	return e
}

func interrupted(why string) ending {
	return failed(Interrupted, "The turn was interrupted: "+why+".")
}

// end stops the agent, stores the ending and only then shows it. The first call wins; it reports
// whether it was this one and the store took it.
func (t *Turn) end(e ending) bool {
	started, first := t.closeGate(&e)
	if !first {
		return false
	}
	t.clock.stop(cmp.Or(e.stop, task.ErrAbandoned))
	if e.State.Terminal() {
		t.endChildren()
		t.removeApprovals()
	}
	t.runner.Hub.Withdraw(t.request.Key, &t.feed)
	t.reservation.Charge(t.base) // before the next turn of the queue can start

	var status *task.Status
	if e.name != Lost {
		e, status = t.commit(e, t.statusFor(&e, started))
	}
	t.closeCalls(e)
	t.report.State, t.report.Ending, t.report.Cause = cmp.Or(e.State, a2a.TaskStateWorking), e.name, e.cause
	t.report.last = status
	for _, observer := range t.runner.options.Observers {
		t.logPanic("a turn's observer", func() { observer.TurnEnded(t.base, &t.report) })
	}
	// The turn's place is free before the caller can see that it is over.
	end := admission.Settled
	if e.name == HandedOver || e.name == Suspended || e.name == Lost {
		end = admission.Moved
	}
	t.reservation.Release(t.base, end)
	if t.unstored != nil && t.request.Parent == nil {
		t.unstored.close()
	}
	t.showEnding(e, status)
	return e.name != Lost
}

// showEnding lets readers see the ending. It then resumes the task or its parent, if either may be due already.
// A drain waits for that too.
func (t *Turn) showEnding(e ending, status *task.Status) {
	r := t.runner
	tellsParent := t.request.Parent != nil && status != nil
	// A child's news or a ruling may have come while the task was held.
	waits := e.name == Suspended || task.Parked(e.State) && t.waits()
	if tellsParent || waits {
		r.enter()
		defer r.leave(nil)
	}
	r.leave(t)
	t.feed.End(status)
	if tellsParent {
		t.resumeParent()
	}
	if waits {
		r.resume(t.request.Key, t.report.Agent, false)
	}
}

// logPanic logs a panic in work that the turn can do without.
func (t *Turn) logPanic(who string, work func()) {
	if err := panics.Catch(func() error { work(); return nil }); err != nil {
		t.runner.options.Logger.ErrorContext(t.base, who+" panicked", "task", t.request.ID, "error", err)
	}
}

// commit stores an ending, and returns the one that the turn really had.
func (t *Turn) commit(e ending, status *task.Status) (ending, *task.Status) {
	then, wait := store.Release, min(cmp.Or(e.Wait, defaultWait), max(t.untilDeadline(), 0))
	switch {
	case e.State.Terminal():
		then = store.Finish
	case e.name == Suspended && t.asking(), status != nil && t.waits():
		then, wait = store.ParkParent, min(wait, max(t.untilExpiry(), 0))
	case status != nil:
		then = store.Park
	case e.name == Suspended:
		then, wait = store.Suspend, min(wait, max(min(t.hardLimit(), t.untilExpiry()), 0))
	}
	err := panics.Catch(func() error { return t.journal.commit(t.base, status, then, wait) })
	if errors.Is(err, panics.Err) { // something that the agent gave cannot be encoded
		e = failure(err)
		status = t.statusFor(&e, true)
		err = t.journal.commitAlone(t.base, status)
	}
	if err != nil {
		return lostBy(err), nil
	}
	return e, status
}

// statusFor is the last status of a turn that is over, or nil if the ending changes none.
func (t *Turn) statusFor(e *ending, started bool) *task.Status {
	if e.State == "" {
		return nil
	}
	return follow.View(&t.feed, func(log *task.Log) *task.Status { return t.lastStatus(log, e, started) })
}
