package task

import (
	"cmp"
	"slices"

	"github.com/aura-gateway/aura/internal/content"
)

// UnansweredCall is a call of a task's latest round that has no result.
type UnansweredCall struct {
	Target
	Made    content.Call
	Started bool
	// Travels says that children or a peer do its work, so that whichever replica holds the task carries it on.
	Travels bool
	// Waits says that somebody was asked to approve it, and has not decided.
	Waits    bool
	Decision *Decision
}

// UnansweredCalls returns them in the order of the reply.
func UnansweredCalls(steps []Step) []UnansweredCall {
	first := len(steps) - 1
	for first >= 0 && steps[first].Reply == nil {
		first--
	}
	if first < 0 {
		return nil
	}
	reply := steps[first].Reply
	calls, answered := make([]UnansweredCall, len(reply.Targets)), map[string]bool{}
	for i, target := range reply.Targets {
		target.Tool = cmp.Or(target.Tool, reply.Message.Calls[i].Name)
		calls[i] = UnansweredCall{Target: target, Made: reply.Message.Calls[i]}
	}
	for _, step := range steps[first+1:] {
		switch {
		case step.Result != nil:
			answered[calls[step.Result.Call].ID] = true
		case step.Peer != nil:
			calls[step.Call].Travels = true
		case step.Referral != nil:
			calls[step.Referral.Call].Waits = true
		case step.Decision != nil:
			calls[step.Decision.Call].Waits, calls[step.Decision.Call].Decision = false, step.Decision
		}
		for _, i := range step.Run {
			calls[i].Started, calls[i].Travels = true, calls[i].Travels || step.ByChildren
		}
		for _, i := range step.Question {
			calls[i].Waits = true
		}
	}
	return slices.DeleteFunc(calls, func(c UnansweredCall) bool { return answered[c.ID] })
}
