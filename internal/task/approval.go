package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/content"
)

// MaxReasonBytes bounds the reason of a ruling.
const MaxReasonBytes = 4096

// The members of a status message's metadata that say who decides its calls, and under which ids.
const approversKey, approvalsKey = "approvers", "approval_ids"

// Referral says that a call of the round waits for an approver, and not for the caller.
type Referral struct {
	Call   int      `json:"call"`
	ID     string   `json:"id"`
	Groups []string `json:"groups"`
	// Expires is in Unix milliseconds.
	Expires int64 `json:"expires"`
	// Made and Asked are filled in by OpenReferrals. Made has the id that callers see.
	Made  content.Call `json:"-"`
	Asked int64        `json:"-"`
}

// ReferredCall is what an approver is shown of a call. Its JSON form is stored.
type ReferredCall struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
}

// Ruling is the answer of an approver or a webhook about one call. Its JSON form is stored.
type Ruling struct {
	Approved bool   `json:"approved"`
	Reason   string `json:"reason,omitempty"`
	// By is nil if nobody decided in time.
	By *audit.Person `json:"by,omitempty"`
	// Sealed is as in a Decision. It also tells two equal rulings apart, so that only one of them is taken.
	Sealed string `json:"sealed,omitempty"`
}

// DenialReason is what follows the result of a denied call, if a reason was given.
func DenialReason(reason string) string {
	if reason == "" {
		return ""
	}
	return " Their reason: " + reason
}

// Step records the ruling on a call. The approval's id is empty if the caller decided.
func (r *Ruling) Step(call int, approval string) Step {
	decision := &Decision{Call: call, Approved: r.Approved, By: r.By, Approval: approval, Sealed: r.Sealed}
	if r.Sealed != "" {
		decision.Reason = r.Reason
	}
	return Step{Decision: decision}
}

// Outcome is the ruling in the audit log's words.
func (r *Ruling) Outcome() string {
	if r.Approved {
		return audit.Approved
	}
	return audit.Denied
}

// ApprovalEvent is something that happens to a call that needs approval. Each ApprovalAsked is followed by one other.
type ApprovalEvent string

// The events, as metrics name them. ApprovalFailed is for a webhook that gave no decision.
const (
	ApprovalAsked     ApprovalEvent = "asked"
	ApprovalExpired   ApprovalEvent = "expired"
	ApprovalWithdrawn ApprovalEvent = "withdrawn"
	ApprovalFailed    ApprovalEvent = "failed"
)

// Event is "approved" or "denied".
func (r *Ruling) Event() ApprovalEvent { return ApprovalEvent(r.Outcome()) }

// ParseRuling reads {"approved", "reason"} and nothing else, so that no other document passes for a decision.
func ParseRuling(document []byte) (ruling Ruling, err error) {
	var members map[string]any
	if json.Unmarshal(document, &members) != nil {
		return Ruling{}, errors.New("the body must be a JSON object")
	}
	approved, isFlag := members["approved"].(bool)
	reason, isText := members["reason"].(string)
	if !isFlag {
		return Ruling{}, errors.New("approved must be true or false")
	}
	if !isText && members["reason"] != nil || len(reason) > MaxReasonBytes {
		return Ruling{}, fmt.Errorf("reason must be text of at most %d bytes", MaxReasonBytes)
	}
	delete(members, "reason")
	if len(members) > 1 {
		return Ruling{}, errors.New("only approved and reason may be given")
	}
	return Ruling{Approved: approved, Reason: reason}, nil
}

// ApprovalID stands for one call of the task with exactly these arguments. Like a task's id, it carries the conversation.
func (k Key) ApprovalID(callID string, tool ToolRef, arguments []byte) string {
	sum := Digest("approval", callID, tool.Source, tool.Tool, string(arguments))
	return string(k.ChildID(string(sum[:])))
}

// OpenReferrals are those of the latest round whose call has neither a decision nor a result.
func OpenReferrals(steps []Step) (open []Referral) {
	var closed []int
	for i := len(steps) - 1; i >= 0; i-- {
		switch step := &steps[i]; {
		case step.Referral != nil && !slices.Contains(closed, step.Referral.Call):
			open = append(open, *step.Referral)
			open[len(open)-1].Asked = step.At
		case step.Decision != nil:
			closed = append(closed, step.Decision.Call)
		case step.Result != nil:
			closed = append(closed, step.Result.Call)
		case step.Reply != nil:
			for j, referral := range open {
				open[j].Made = step.Reply.Message.Calls[referral.Call]
				open[j].Made.ID = step.Reply.Targets[referral.Call].ID
			}
			slices.Reverse(open)
			return open
		}
	}
	return nil
}

// CallData is a call as callers see it.
func CallData(made content.Call) map[string]any {
	decoder := json.NewDecoder(bytes.NewReader(made.Arguments))
	decoder.UseNumber()
	var args any
	_ = decoder.Decode(&args) // providers give only valid objects
	return map[string]any{"id": made.ID, "name": made.Name, "args": args}
}

// ApprovalMessage shows the calls that wait for approval, and ends with what the caller can do about them.
func ApprovalMessage(calls []content.Call, closing string) *a2a.Message {
	return approvalMessage(calls, closing, map[string]any{})
}

func approvalMessage(calls []content.Call, closing string, approval map[string]any) *a2a.Message {
	text := bytes.NewBufferString(ApprovalQuestion + "\n")
	data := make([]any, len(calls))
	for i, made := range calls {
		text.WriteString("- " + made.Name + " ")
		_ = json.Compact(text, made.Arguments) // providers give only valid objects
		text.WriteString("\n")
		data[i] = CallData(made)
	}
	approval["calls"] = data
	return a2a.NewMessage(a2a.MessageRoleAgent,
		a2a.NewTextPart(text.String()+closing),
		a2a.NewDataPart(map[string]any{"approval": approval}))
}

// ReferralMessage tells the caller what its task waits for. There must be at least one referral.
func ReferralMessage(open []Referral) *a2a.Message {
	var calls []content.Call
	var ids, groups []any
	for _, referral := range open {
		calls, ids = append(calls, referral.Made), append(ids, referral.ID)
	}
	for _, group := range open[0].Groups {
		groups = append(groups, group)
	}
	closing := "Somebody else, in the group " + strings.Join(open[0].Groups, " or ") + ", must decide. The task then goes on by itself, and a reply here decides nothing."
	message := approvalMessage(calls, closing, map[string]any{approversKey: groups})
	message.Metadata = map[string]any{approversKey: groups, approvalsKey: ids}
	return message
}

// AwaitsApprovers reports whether a status shows calls that only an approver can decide.
func AwaitsApprovers(status a2a.TaskStatus) bool {
	return status.Message != nil && status.Message.Metadata[approvalsKey] != nil
}

// AwaitsApproval reports whether a status shows the call with that approval id.
func AwaitsApproval(status a2a.TaskStatus, id string) bool {
	if status.Message == nil {
		return false
	}
	ids, _ := status.Message.Metadata[approvalsKey].([]any)
	return slices.ContainsFunc(ids, func(shown any) bool { return shown == id })
}
