package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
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
}

var (
	canceled   = ending{name: Canceled, stop: task.ErrCanceled, Outcome: task.Outcome{State: a2a.TaskStateCanceled}}
	handedOver = ending{name: HandedOver}
	lost       = ending{name: Lost}
)

func settled(outcome task.Outcome) ending {
	outcome.State = cmp.Or(outcome.State, a2a.TaskStateCompleted)
	if outcome.Truncated {
		metadata := map[string]any{"truncated": true}
		maps.Copy(metadata, outcome.Metadata)
		outcome.Metadata = metadata
	}
	return ending{name: Settled, Outcome: outcome}
}

func failed(name Ending, reason string) ending {
	return ending{name: name, inDoubt: name == Interrupted, Outcome: task.Outcome{
		State:    a2a.TaskStateFailed,
		Message:  a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(reason)),
		Metadata: map[string]any{"error": reason, "reason": string(name)},
	}}
}

func failure(err error) ending {
	name, reason := Failed, "The agent failed because of an internal error."
	if known, ok := errors.AsType[*content.Failure](err); ok {
		if reason = known.Reason; known.Kind == content.Interrupted {
			name = Interrupted
		}
	}
	e := failed(name, reason)
	e.cause = err
	return e
}

func interrupted(why string) ending {
	return failed(Interrupted, "The turn was interrupted: "+why+".")
}

func (t *Turn) timedOut() ending {
	e := failed(TimedOut, fmt.Sprintf("The turn timed out after %s.", t.runner.options.Limits.Timeout))
	e.stop = task.ErrTimedOut
	return e
}

// end stops the agent, stores the ending and only then shows it. The first call wins; it reports
// whether it was this one and the store took it.
func (t *Turn) end(e ending) bool {
	status, first := t.seal(&e)
	if !first {
		return false
	}
	stop := cmp.Or(e.stop, task.ErrAbandoned)
	t.stopWorking(stop)
	t.stopSettling(stop)

	if e.name != Lost {
		if err := t.commit(status, cmp.Or(e.Wait, defaultWait)); err != nil {
			e, status = ending{name: Lost, cause: err}, nil
		}
	}
	t.report.State, t.report.Ending, t.report.Cause = cmp.Or(e.State, a2a.TaskStateWorking), e.name, e.cause
	t.report.last = status
	for _, observer := range t.runner.options.Observers {
		observer.TurnEnded(t.base, &t.report)
	}
	t.runner.release(t)
	if t.ended != nil {
		t.ended()
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if status != nil {
		t.log.AddStatus(status)
	}
	t.closeLocked(errMoved)
	return e.name != Lost
}

// seal closes the log to the agent, and builds the last status.
func (t *Turn) seal(e *ending) (status *task.Status, first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over.Swap(true) {
		return nil, false
	}
	t.chargeUnspentLocked(e.name)
	for _, timer := range [...]*time.Timer{t.deadline, t.flushTimer} {
		if timer != nil {
			timer.Stop()
		}
	}
	if e.State == "" {
		return nil, true
	}
	status = t.newStatusLocked(e.State, e.Message, e.Metadata)
	if e.inDoubt {
		if status.Interruption = task.InDoubt; t.startedAt.IsZero() {
			status.Interruption = task.Unstarted
		}
	}
	return status, true
}

func (t *Turn) newStatusLocked(state a2a.TaskState, message *a2a.Message, metadata map[string]any) *task.Status {
	at := now()
	if previous := *t.log.Status().Timestamp; at.Before(previous) { // replicas' clocks differ
		at = previous
	}
	if message != nil {
		own := *message
		own.TaskID, own.ContextID, own.Role = t.request.ID, t.request.ContextID, a2a.MessageRoleAgent
		if own.ID == "" {
			own.ID = a2a.NewMessageID()
		}
		message = &own
	}
	return &task.Status{TaskStatus: a2a.TaskStatus{State: state, Message: message, Timestamp: &at}, Metadata: metadata}
}

// stopped is the error for an agent that goes on after its turn is over.
func (t *Turn) stopped() error { return cmp.Or(context.Cause(t.settling), task.ErrAbandoned) }
