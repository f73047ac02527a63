package turn

import (
	"fmt"
	"math"
	"time"

	"github.com/aura-gateway/aura/internal/task"
)

const never = time.Duration(math.MaxInt64)

// timeLeft is how long the turn may still work. The time for which it has waited for children does not count.
func (t *Turn) timeLeft() time.Duration {
	if t.lacksHeaders() { // it can only wait for the answer that brings them
		return t.hardLimit()
	}
	started := t.journal.started()
	return min(time.Until(started.Add(t.runner.options.Limits.Timeout))+waited(t.Steps(), started), t.hardLimit())
}

// waited adds up the suspensions since a time. One lasts until the agent has something new to see.
func waited(steps []task.Step, since time.Time) time.Duration {
	var total, began int64
	for i := range steps {
		step := &steps[i]
		if step.Ask != nil {
			continue
		}
		if began > 0 {
			total, began = total+max(step.At-began, 0), 0
		}
		if step.Suspend != nil {
			began = max(step.At, since.UnixMilli())
		}
	}
	if began > 0 {
		total += max(time.Now().UnixMilli()-began, 0)
	}
	return time.Duration(total) * time.Millisecond
}

// hardLimit is what is left of the time that a child's parent gave it. Unlike the turn timeout, it also runs while the
// child waits for children of its own.
func (t *Turn) hardLimit() time.Duration {
	if parent := t.request.Parent; parent != nil && parent.TimeoutMillis > 0 && !t.asking() {
		given := time.Duration(parent.TimeoutMillis)*time.Millisecond + time.Duration(t.referrals.discounted.Load())
		return time.Until(t.journal.started().Add(given))
	}
	return t.untilDeadline()
}

// untilDeadline is the part of hardLimit that also runs while the task waits for input.
func (t *Turn) untilDeadline() time.Duration {
	if parent := t.request.Parent; parent != nil && parent.Deadline > 0 {
		return time.Until(time.UnixMilli(parent.Deadline))
	}
	return never
}

// setDeadline has the turn time out when so much time has passed. It fails if the turn is over.
func (t *Turn) setDeadline(left time.Duration) error {
	if !t.clock.setTimer(left, t.timeUp) {
		return task.ErrAbandoned
	}
	if left <= 0 { // it ran out while no replica held the task
		t.clock.stopWorking(task.ErrTimedOut)
	}
	return nil
}

// timeUp tells the agent to stop, and gives it the settle time to do so.
func (t *Turn) timeUp() {
	t.clock.stopWorking(task.ErrTimedOut)
	settle := t.runner.options.Limits.Settle
	if t.hardLimit() <= 0 { // its parent no longer wants the answer
		settle = 0
	}
	t.clock.setTimer(settle, func() { t.end(t.timedOut()) })
}

func (t *Turn) timedOut() ending {
	e := failed(TimedOut, fmt.Sprintf("The turn timed out after %s.", t.runner.options.Limits.Timeout))
	if t.hardLimit() <= 0 {
		e = failed(TimedOut, task.PastDeadline)
	}
	e.stop = task.ErrTimedOut
	return e
}
