package turn

import (
	"context"
	"errors"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/panics"
	"github.com/aura-gateway/aura/internal/task"
)

// run takes the turn from its queue to its end.
func (t *Turn) run() {
	var outcome task.Outcome
	err := panics.Catch(func() (err error) {
		err = t.awaitStart()
		if err != nil {
			return err
		}
		outcome, err = t.work()
		if err != nil {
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
		if err := t.flush(); err != nil {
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

// awaitStart waits out the conversation's queue, sets the deadline, and readies the steps for the agent.
func (t *Turn) awaitStart() error {
	if t.report.refusal != nil {
		return t.report.refusal
	}
	if t.gate.in(queued) {
		if err := t.awaitQueue(); err != nil {
			return err
		}
	}
	if err := t.setDeadline(t.timeLeft()); err != nil {
		return err
	}
	return t.openDecisions(t.clock.working, t.Steps())
}

// awaitQueue returns once the turn may start, and the store knows that it has.
func (t *Turn) awaitQueue() error {
	runnable, leaving := t.runnable.wait(), t.leaving.wait()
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
		case <-t.clock.working.Done():
			return context.Cause(t.clock.working)
		}
	}
	if t.runner.closing.Load() { // the turn before it was just cut off, and this one is next
		return task.ErrAbandoned
	}
	if err := t.reservation.Recheck(t.base); err != nil {
		return err
	}
	if err := t.flushStarting(now()); err != nil {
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
		return t.runner.endingAtClose(t)
	case !answered && errors.Is(context.Cause(t.clock.working), task.ErrTimedOut):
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
