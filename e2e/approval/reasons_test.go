package approval_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestAnApproversSealedReasonReachesLaterRunsAndTurns(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate).onSealedRedis(t)
	a, b := o.open(t), o.open(t)
	task := park(t, a.as("ann"), "delete_note a; delete_note b")
	for _, reason := range []string{"first", "second"} {
		testkit.Same(t, rule(t, b.as("lead"), awaitInbox(t, b.as("lead"), 1)[0].ID, `{"approved":false,"reason":"`+reason+`"}`), http.StatusNoContent)
	}
	const denied = "Tool returned an error: An approver denied this call, so the tool did not run. Their reason: "
	a2atest.WantAnswer(t, a.as("ann").Await(t, task.ID), denied+"first | "+denied+"second")
	a.as("ann").Send(t, a2atest.TextIn(task.ContextID, "echo later"))
	calls := o.model.Calls()
	testkit.Same(t, strings.Count(string(calls[len(calls)-1].Body), "Their reason: first"), 2) // as a result, and in the answer
}
