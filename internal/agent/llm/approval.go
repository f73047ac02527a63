package llm

import (
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

func (r *run) needsApproval(c *call) bool { return c.asked || r.tools.guards(c.ToolRef) }

// askApproval parks the task on the calls that the round has left.
func (r *run) askApproval() (task.Outcome, error) {
	waiting := r.open()
	r.countAsked(waiting)
	if err := r.record(task.Step{Question: indexesOf(waiting)}); err != nil {
		return task.Outcome{}, err
	}
	calls := make([]content.Call, len(waiting))
	for i, c := range waiting {
		calls[i] = c.shown()
	}
	closing := `Reply "approve" or "deny".`
	if len(r.tools.mistyped) > 0 {
		closing = explainMistyped(r.tools.mistyped) + "\n" + closing
	}
	return task.Outcome{State: a2a.TaskStateInputRequired, Wait: r.cfg.ApprovalTimeout, Message: task.ApprovalMessage(calls, closing)}, nil
}

// countAsked leaves out the calls that are being asked about again.
func (r *run) countAsked(calls []*call) {
	for _, c := range calls {
		if !c.waits {
			r.turn.CountApproval(task.ApprovalAsked, time.Time{})
		}
	}
}

// applyDecisions acts on a follow-up. An approval is recorded but never read back: it holds for this
// message alone, so the tool runs with this request's headers.
func (r *run) applyDecisions() error {
	answer, caller := answerIn(r.request.Message), &audit.Person{Tenant: r.request.Tenant, User: r.request.User}
	for _, c := range r.questions {
		verdict, reason := answer.about(c.ID)
		ruling := &task.Ruling{Approved: verdict == "approve", By: caller}
		switch {
		case c.result != nil || c.referral != "" || !r.callerDecides():
			continue
		case verdict == "deny" || verdict == "reject":
			ruling.Reason = reason
		case !ruling.Approved:
			continue
		}
		if err := r.applyRuling(c, "", ruling, "The user"); err != nil {
			return err
		}
	}
	return nil
}

// answer is a follow-up in the shape of kagent's data part. A nil one decides nothing.
type answer map[string]any

const decisionKey = "decision_type"

// answerIn reads a message's one decision part or, if it has no data part, its text as one word.
func answerIn(message *a2a.Message) answer {
	var decisions []answer
	hasData := false
	for _, part := range message.Parts {
		if content, isData := part.Content.(a2a.Data); isData {
			hasData = true
			if object, _ := content.Value.(map[string]any); object[decisionKey] != nil {
				decisions = append(decisions, object)
			}
		}
	}
	switch {
	case !hasData:
		return answer{decisionKey: task.Verdict(message)}
	case len(decisions) == 1:
		return decisions[0]
	}
	return nil
}

// about returns the verdict on a call, and the reason for it if there is one.
func (a answer) about(callID string) (verdict, reason string) {
	verdict, _ = a[decisionKey].(string)
	reason, _ = a["rejection_reason"].(string)
	if verdict == "batch" {
		verdicts, _ := a["decisions"].(map[string]any)
		reasons, _ := a["rejection_reasons"].(map[string]any)
		verdict, _ = verdicts[callID].(string)
		reason, _ = reasons[callID].(string)
	}
	return verdict, reason
}
