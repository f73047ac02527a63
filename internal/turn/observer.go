package turn

import (
	"context"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/task"
)

// Observer hears of each turn that this replica holds. A turn that moves is reported by each replica.
type Observer interface {
	// TurnStarted is called before the agent runs. It returns the context for the turn.
	TurnStarted(ctx context.Context, report *Report) context.Context
	// TurnEnded is called once the store has the ending, and before this replica shows it.
	TurnEnded(ctx context.Context, report *Report)
}

// ApprovalObserver is an Observer that also hears of approvals as they happen.
type ApprovalObserver interface {
	// Approval is given the time since the question for a decision, and otherwise zero.
	Approval(agent, tenant string, event task.ApprovalEvent, waited time.Duration)
}

// CountApproval implements agent.Turn.
func (t *Turn) CountApproval(event task.ApprovalEvent, asked time.Time) {
	var waited time.Duration
	if !asked.IsZero() {
		waited = max(time.Since(asked), 1)
	}
	for _, observer := range t.runner.options.Observers {
		if counter, counts := observer.(ApprovalObserver); counts {
			counter.Approval(t.report.Agent, t.request.Tenant, event, waited)
		}
	}
}

// Ending says why a replica stopped working on a turn.
type Ending string

// The endings. For a failed task the ending is also in the status metadata, under "reason".
const (
	// Settled means that the agent completed, parked or itself ended the task.
	Settled     Ending = "settled"
	Failed      Ending = "error"
	Canceled    Ending = "canceled"
	TimedOut    Ending = task.TimedOut
	Interrupted Ending = "interrupted"
	// Expired means that a parked task got no answer in time.
	Expired Ending = "expired"
	// HandedOver means that the turn was released to another replica.
	HandedOver Ending = "handed_over"
	// Suspended means that the turn waits, in the store, for its children.
	Suspended Ending = "suspended"
	// Lost means that the lease was taken, or the store never got the ending.
	Lost Ending = "lost"
)

// Report describes a turn to observers, which do not modify its fields.
type Report struct {
	Request *task.Request
	Agent   string
	// TakenOver says that the turn was claimed from the store and not admitted here.
	TakenOver bool
	// Resumed says that it was claimed because it had been suspended, and so nothing went wrong.
	Resumed bool
	Began   time.Time

	// The rest is set when the turn ends.

	State  a2a.TaskState
	Ending Ending
	// Cause is what went wrong, for logs.
	Cause error
	// Usage is what this replica's model calls used, and Model made the last of them.
	Usage content.Usage
	Model string
	// FirstOutput is when the agent first produced anything, or zero.
	FirstOutput time.Time

	turn    *Turn
	last    *task.Status
	refusal error
}

// Refuse fails the turn before its agent runs. An observer calls it only in TurnStarted.
func (r *Report) Refuse(err error) { r.refusal = err }

// Spent is what the task has used, its children included.
func (r *Report) Spent() content.Usage { return task.Spent(r.turn.Steps()...) }

// Log returns a copy of the log, which at the end of the turn includes its last status. Observers call
// it only while they are being told.
func (r *Report) Log() *task.Log {
	log := follow.View(&r.turn.feed, (*task.Log).Clone)
	if r.last != nil {
		log.AddStatus(r.last)
	}
	return log
}
