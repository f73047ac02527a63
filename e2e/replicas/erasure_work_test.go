package replicas_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/gjson"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

const leaversReason = "the canary has its reasons"

// leaversDecisions are on the stayer's tasks. The model quotes none of them, since it stalls once it has the result.
type leaversDecisions struct{ approved, denied, stillRunning a2a.TaskID }

func decideForStayer(t *testing.T, o *office, a, b replica) (d leaversDecisions) {
	stayer := a.bearing(stayerKey).With("X-Aura-Model", "guarded")
	decide := func(name string, approved bool) a2a.TaskID {
		prompt := "delete_note stall " + name
		parked := stayer.Send(t, a2atest.TextIn(name, prompt))
		_, inbox := b.bearing(leaverKey).Fetch(t, http.MethodGet, "/v1/approvals", "")
		response, _ := b.bearing(leaverKey).Fetch(t, http.MethodPost, "/v1/approvals/"+gjson.Get(inbox, "approvals.0.id").Str,
			fmt.Sprintf(`{"approved":%t,"reason":%q}`, approved, leaversReason))
		testkit.Same(t, response.StatusCode, http.StatusNoContent)
		testkit.Eventually(t, "the model is told", func() bool { return len(o.calls(prompt)) == 2 })
		testkit.Same(t, strings.Contains(o.lastRequest(prompt), leaversReason), !approved)
		return parked.ID
	}
	d = leaversDecisions{decide("approved", true), decide("denied", false), decide("running", false)}
	for _, id := range []a2a.TaskID{d.approved, d.denied} {
		stayer.Cancel(t, id)
		decision := decisionOf(t, a, id)
		testkit.Same(t, decision, task.Decision{
			Approved: id == d.approved, Approval: decision.Approval, By: &audit.Person{Tenant: "acme", User: leaver}, Reason: leaversReason,
		})
	}
	return d
}

func decisionOf(t *testing.T, r replica, id a2a.TaskID) task.Decision {
	t.Helper()
	for _, step := range oversee[overseen](t, r, http.MethodGet, "/tasks/"+string(id)).Steps {
		if step.Decision != nil {
			return *step.Decision
		}
	}
	t.Fatalf("task %s has no decision", id)
	return task.Decision{}
}

// checkNameless is for after the leaver's erasure, which the stayer's tasks outlast.
func (d leaversDecisions) checkNameless(t *testing.T, o *office, a, b replica) {
	stayer := a.bearing(stayerKey).With("X-Aura-Model", "guarded")
	a2atest.WantState(t, stayer.Get(t, d.stillRunning), a2a.TaskStateWorking)
	stayer.Cancel(t, d.stillRunning)
	for _, id := range []a2a.TaskID{d.approved, d.denied, d.stillRunning} {
		decision := decisionOf(t, b, id)
		testkit.Same(t, decision, task.Decision{Approved: id == d.approved, Approval: decision.Approval})
	}
	stayer.Send(t, a2atest.TextIn("denied", "and now?"))
	wantIn(t, o.lastRequest("and now?"), "An approver denied this call, so the tool did not run.|")
}

// startChats starts two completions of the leaver's, one in a model call and one that waits for approvers, and
// gives their bodies when they end.
func startChats(t *testing.T, o *office, a replica) (bodies []chan string) {
	for agent, prompt := range map[string]string{"helper": "stall in the canary's chat", "guarded": "delete_note of the canary's chat"} {
		ended := make(chan string, 1)
		go func() {
			_, body := a.bearing(leaverKey).Fetch(t, http.MethodPost, "/v1/chat/completions",
				fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":%q}]}`, agent, prompt))
			ended <- body
		}()
		testkit.Eventually(t, "the chat calls the model", func() bool { return len(o.calls(prompt)) == 1 })
		bodies = append(bodies, ended)
	}
	return bodies
}
