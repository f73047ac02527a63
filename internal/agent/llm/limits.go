package llm

import (
	"cmp"
	"fmt"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// limitNames complete "reached its limit of".
var limitNames = map[task.StopReason]string{
	task.StopTurnDepth: "model calls (turn_depth)",
	task.StopBudget:    "spending (its budget)",
	task.StopQuota:     "spending (the caller's quota)",
	task.StopRepeats:   "equal tool calls (duplicate_call_block_threshold)",
}

// callsLeft is how many more model calls may be made before the one that wraps up. The last of them gets no results.
func (r *run) callsLeft() int {
	left := r.cfg.TurnDepth + 2 - r.replies
	if r.transcript.OffersScratchpad() {
		left += r.cfg.Scratchpad.DepthBonus
	}
	return left
}

// checkLimits stops the task's tools if it has reached a limit.
func (r *run) checkLimits() error {
	if r.callsLeft() <= 0 {
		return r.stop(task.StopTurnDepth)
	}
	return r.stop(r.spent())
}

// stop does nothing with no reason, or for a task that has stopped already.
func (r *run) stop(reason task.StopReason) error {
	if reason == "" || r.stopped != "" {
		return nil
	}
	return r.record(task.Step{Stop: reason})
}

// spent names the limit on spending that the task has reached, and is empty if there is none.
func (r *run) spent() task.StopReason {
	switch budget := r.budget(); {
	case budget.Tokens > 0 && r.usage.Total() >= budget.Tokens, budget.USD > 0 && r.usage.USD >= budget.USD:
		return task.StopBudget
	case r.quotaSpent:
		return task.StopQuota
	}
	return ""
}

// checkSpending comes before each model call. Past a limit, the only call that is left is the one that wraps up.
func (r *run) checkSpending() error {
	reason := r.spent()
	switch {
	case reason == "":
		return nil
	case r.replies == 0 && r.usage.Total() == 0:
		return &content.Failure{Kind: content.Exhausted, Reason: "The task reached its limit of " + limitNames[reason] + " before it called the model."}
	}
	r.transcript.WithdrawTools()
	return r.stop(reason)
}

// systemPrompt asks for the wrap-up if the task was stopped between rounds, so that no result could.
func (r *run) systemPrompt() string {
	if r.stoppedBetweenRounds {
		return r.system + "\n\n" + r.wrapUpRequest()
	}
	return r.system
}

// wrapUpRequest goes in a round's results. Every API takes an instruction there, and it stays true when a later
// turn reads it.
func (r *run) wrapUpRequest() string {
	return fmt.Sprintf("This request reached its limit of %s. "+
		"Answer it now without tools: give your findings so far, and say what is unfinished.", limitNames[r.stopped])
}

// closingNote is what the model is told after a round's last result. Other turns may have spent the quota meanwhile.
func (r *run) closingNote() (string, error) {
	r.quotaSpent = r.turn.Charge()
	if r.stopped != "" || !r.quotaSpent {
		return r.nudge(), nil
	}
	err := r.record(task.Step{Stop: task.StopQuota})
	return "[" + r.wrapUpRequest() + "]", err
}

// nudge is what the model is told after a round, as it nears turn_depth.
func (r *run) nudge() string {
	switch left := r.callsLeft(); {
	case r.stopped != "" || left <= 0:
		return ""
	case left == 1 && r.cfg.NudgeLastTurn:
		return cmp.Or(r.role.LastCall, "[Your next reply is the last for this request. Call no tool, and give your answer.]")
	case left <= r.cfg.NudgeTurnsRemaining:
		return fmt.Sprintf("[Replies left for this request, the answer included: %d.]", left)
	}
	return ""
}
