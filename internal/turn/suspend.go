package turn

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// suspendedPoll is how often a suspended parent looks at its children without being told to. A child's news normally
// makes the parent due at once, so this matters only if the store has lost that mark.
const suspendedPoll = 5 * time.Minute

const headersQuestion = "The last question was withdrawn. Reply with any message to go on, since the task needs the headers of your request."

// Suspend implements agent.Turn.
func (t *Turn) Suspend() error {
	if !t.waits() {
		return errors.New("the agent suspended with nothing to wait for")
	}
	if err := t.Record(task.Step{Suspend: &task.Suspension{Trace: traceOf(t.base)}}); err != nil {
		return err
	}
	return agent.ErrSuspended
}

// suspension returns the step with which the agent began to wait, if nothing has happened since that it must see.
func suspension(steps []task.Step) *task.Suspension {
	for _, step := range slices.Backward(steps) {
		if step.Ask == nil {
			return step.Suspend
		}
	}
	return nil
}

// work runs the agent. Most turns return from its first run. If the task waits for children or approvers, each pass of
// the loop looks at them, runs the agent if there is something new for it, and then asks a question or waits again.
func (t *Turn) work() (task.Outcome, error) {
	if !t.waits() {
		if outcome, err := t.agent.Run(t.clock.working, t); !errors.Is(err, agent.ErrSuspended) {
			return outcome, err
		}
		if len(task.OpenReferrals(t.Steps())) == 0 { // children that have only just started have nothing to show
			if err := t.awaitNews(); err != nil {
				return task.Outcome{}, err
			}
		}
	} else if err := t.passAnswerDown(); err != nil {
		return task.Outcome{}, err
	}
	return t.workOnNews()
}

// workOnNews calls the agent of a suspended task whenever its children or approvers have something for it.
func (t *Turn) workOnNews() (task.Outcome, error) {
	for {
		if err := t.lookAtChildren(task.OpenChildren(t.Steps())); err != nil {
			return task.Outcome{}, err
		}
		ruled, err := t.lookAtApprovals()
		if err != nil {
			return task.Outcome{}, err
		}
		switch {
		case t.lacksHeaders() && (!t.asking() || !t.waits()):
			return t.askForHeaders()
		case t.lacksHeaders(): // the answer will bring them
		case suspension(t.Steps()) == nil || len(t.family.unadmitted) > 0 || ruled:
			if outcome, err := t.agent.Run(t.clock.working, t); !errors.Is(err, agent.ErrSuspended) {
				return outcome, err
			}
			if len(task.OpenReferrals(t.Steps())) > 0 { // new ones have no record yet
				continue
			}
		}
		if t.asking() {
			return task.Outcome{}, agent.ErrSuspended
		}
		if question, err := t.nextQuestion(); err != nil {
			return task.Outcome{}, err
		} else if question != nil {
			return *question, nil
		}
		if err := t.awaitNews(); err != nil {
			return task.Outcome{}, err
		}
	}
}

// askForHeaders parks a task that has lost its child's question, and with it the answer that would bring its headers.
func (t *Turn) askForHeaders() (task.Outcome, error) {
	outcome := task.Outcome{State: a2a.TaskStateInputRequired, Message: a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(headersQuestion))}
	if t.waits() {
		outcome.Wait = suspendedPoll
	}
	return outcome, t.Record(task.Step{Ask: &task.Ask{Question: outcome.Message.ID}})
}

// nextQuestion returns the outcome that parks the task on a child's question or on its own approvals, or nil if there
// is nothing to ask.
func (t *Turn) nextQuestion() (*task.Outcome, error) {
	if question, err := t.askForChild(); question != nil || err != nil {
		return question, err
	}
	return t.askApprovers()
}

// awaitNews waits for a child or an approver. Usually it returns agent.ErrSuspended, and the task waits in the store.
// A turn that only this replica can carry on waits here instead, and meanwhile gives up its place and stops its
// timeout.
func (t *Turn) awaitNews() error {
	if err := context.Cause(t.clock.working); err != nil {
		return err
	}
	if !t.request.Unstored && !t.pinned {
		return agent.ErrSuspended
	}
	began := time.Now()
	news := t.news.wait()
	if err := t.unlessOver(func() error {
		t.reservation.Vacate()
		return t.setDeadline(t.hardLimit())
	}); err != nil {
		return err
	}
	select {
	case <-news:
	case <-time.After(store.BeatInterval): // for tool calls, a child that has moved, and a ruling made elsewhere
	case <-t.clock.working.Done():
	}
	t.discountWait(began)
	left := t.timeLeft()
	t.news.reset()
	return t.unlessOver(func() error {
		if err := context.Cause(t.clock.working); err != nil {
			return err
		}
		t.reservation.Return()
		return t.setDeadline(left)
	})
}

// resume carries on a task that a child may have made due, without waiting for the next search for orphans.
func (r *Runner) resume(key task.Key, agentID string, unstored bool) {
	if t := r.lookup(key); t != nil && t.notify() || unstored {
		return
	}
	if r.options.Agents.Find(agentID) == nil || r.closing.Load() || r.draining.Load() && r.offeredElsewhere(agentID) {
		return
	}
	if err := r.takeOverIfRoom(key); err != nil {
		r.options.Logger.DebugContext(r.life, "could not resume a parent at once", "task", key.ID, "error", err)
	}
}

// resumeParent is for a child that has stored news. It does nothing for a root.
func (t *Turn) resumeParent() {
	if parent := t.request.Parent; parent != nil {
		t.runner.resume(task.Key{Caller: t.request.Caller, ID: parent.ID}, parent.Agent, t.request.Unstored)
	}
}

// notify tells the turn that a child or an approver has news, and reports whether the turn can still act on it.
func (t *Turn) notify() bool {
	t.news.raise()
	return !t.gate.in(over)
}
