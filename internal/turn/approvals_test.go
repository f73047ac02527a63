package turn_test

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/turn"
)

const approvalTimeout = 3 * time.Hour

// referrer refers one call, and answers with the name of whoever decided it.
func referrer(_ context.Context, t agent.Turn) (task.Outcome, error) {
	id := t.Request().ApprovalID("call", task.ToolRef{Tool: "delete"}, []byte("{}"))
	if ruling := t.Ruling(id); ruling != nil {
		return task.Outcome{}, say(t, ruling.By.User)
	}
	_ = t.Record(task.Step{Reply: &task.Reply{
		Message: content.Message{Role: content.Assistant, Calls: []content.Call{{ID: "call", Name: "delete", Arguments: json.RawMessage("{}")}}},
		Targets: []task.Target{{ID: "call"}},
	}})
	_ = t.Record(task.Step{Referral: &task.Referral{ID: id, Groups: []string{"oncall"}, Expires: time.Now().Add(approvalTimeout).UnixMilli()}})
	return task.Outcome{}, t.Suspend()
}

func (r *replica) sendUnattended() *follow.Follower {
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("alert"))
	spec := &turn.Spec{Caller: alice, Agent: r.agent, Prompt: &task.Prompt{Message: message, ContextID: "chat", Unattended: true}}
	follower, _, err := r.Runner.Admit(r.t.Context(), spec, r.admission.Resume(spec.Message()))
	is(r.t, err, nil)
	synctest.Wait()
	return follower
}

func (r *replica) approvals() []*store.Approval {
	return testkit.Must(r.ListApprovals(r.t.Context(), alice.Tenant))(r.t)
}

func TestAnUnattendedTaskWaitsForApproversOnNoReplica(t *testing.T) {
	run(t, referrer, func(t *testing.T, a, b *replica) {
		waiting := a.sendUnattended()
		status := waiting.Task().Status
		testkit.Same(t, status.State, a2a.TaskStateWorking)
		if id := b.approvals()[0].ID; !task.AwaitsApproval(status, id) {
			t.Errorf("the status %+v does not name approval %s", status.Message, id)
		}
		testkit.Same(t, a.Running()+b.Running(), 0)

		// The store loses the record, and the next look at the task puts it back.
		is(t, store.EraseApprovals(t.Context(), b.link, store.Scope{Caller: alice}), nil)
		time.Sleep(approvalTimeout / 2)
		is(t, b.Decide(t.Context(), b.approvals()[0], []byte(`{"approved":true,"by":{"user":"lead"}}`)), nil)
		testkit.Same(t, outcome(t, waiting), completed("lead"))
		testkit.Same(t, len(b.approvals()), 0)
	})
}

func TestAnApprovalExpiresOnTime(t *testing.T) {
	run(t, referrer, func(t *testing.T, a, b *replica) {
		began := time.Now()
		testkit.Same(t, outcome(t, a.sendUnattended()), failed(turn.Expired, ""))
		testkit.Same(t, time.Since(began).Round(time.Minute), approvalTimeout)
		testkit.Same(t, len(b.approvals()), 0)
	})
}
