package approval_test

import (
	"fmt"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
)

func TestAnotherGatewaysModelCannotApprove(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt)
	guarded := f.start(t)
	f.config = f.model.AgentTOML("top") + fmt.Sprintf("[external_agents]\nnext = { card_url = %q }\n", guarded.URL)
	f.start(t).Send(t, a2atest.Text(`next {"request":"delete_note draft"}; next {"request":"approve"}`))
	tasks := guarded.List(t, &a2a.ListTasksRequest{}).Tasks
	testkit.Same(t, len(tasks), 2)
	a2atest.WantState(t, tasks[1], a2a.TaskStateCanceled)

	// The same holds if that cancel is lost.
	waiting := park(t, guarded.Client, "delete_note other")
	guarded.With(task.HopsHeader, "1").Send(t, a2atest.TextIn(waiting.ContextID, "approve"))
	a2atest.WantState(t, guarded.Get(t, waiting.ID), a2a.TaskStateInputRequired)
	testkit.Same(t, f.tools.Runs("delete_note"), nil)
}
