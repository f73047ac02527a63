package turn

import (
	"cmp"
	"context"
	"time"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// openCall is a model call whose usage is not recorded yet.
type openCall struct {
	// start is nil if there is none.
	start       *task.ModelStart
	outputBytes int
}

// cutOff is the step that charges the call by estimate.
func (c *openCall) cutOff() task.Step {
	return task.Step{Usage: c.start.Estimate(c.outputBytes)}
}

// Steps implements agent.Turn.
func (t *Turn) Steps() []task.Step { return follow.View(&t.feed, (*task.Log).Steps) }

// Begin implements agent.Turn.
func (t *Turn) Begin(step task.Step) error {
	if err := context.Cause(t.clock.working); err != nil {
		return err
	}
	// The stored prompt implies a task's first model call, so that call waits for no write.
	implied := step.Start != nil && !t.request.Recovered && !t.request.FollowUp() && len(t.Steps()) == 0
	if err := t.begin(step, implied); err != nil || implied {
		return err
	}
	if err := t.flush(); err != nil {
		return err
	}
	return context.Cause(t.clock.working) // the store may have kept us waiting
}

// begin adds the step, unless it is implied.
func (t *Turn) begin(step task.Step, implied bool) error {
	return t.unlessOver(func() error {
		switch {
		case t.leaving.raised():
			return agent.ErrHandover
		case implied:
			t.gate.call = openCall{start: step.Start}
			return nil
		}
		t.gate.begun = true
		return t.addStepLocked(step, nil)
	})
}

// Record implements agent.Turn.
func (t *Turn) Record(step task.Step, blobs ...content.Blob) error {
	packed := t.pack(blobs)
	return t.unlessOver(func() error {
		err := t.addStepLocked(step, packed)
		if err == nil {
			t.journal.schedule(true)
		}
		return err
	})
}

// addClosingStep is for a turn that is over, and whose last write is still to come.
func (t *Turn) addClosingStep(step task.Step) {
	step.At = now().UnixMilli()
	t.feed.Update(func(log *task.Log) { _ = log.AddStep(step) }) // it holds only text and finite numbers
}

func (t *Turn) addStepLocked(step task.Step, blobs []store.Blob) error {
	var encodeErr error
	err := t.addLocked(func(log *task.Log) {
		step.At = time.Now().UnixMilli()
		encodeErr = log.AddStep(step)
		t.keepLocked(blobs)
		if step.Start != nil || step.Usage != nil {
			t.gate.call = openCall{start: step.Start}
		}
		if step.Usage != nil {
			t.report.Usage.Add(step.Usage.Usage)
			t.report.Model = step.Usage.Model
			t.reservation.Note(t.team(), step.Usage, t.asked)
		}
	})
	return cmp.Or(encodeErr, err)
}

// Charge implements agent.Turn.
func (t *Turn) Charge() (spent bool) { return t.reservation.Exhausted(t.base) }
