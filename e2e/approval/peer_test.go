package approval_test

import (
	"fmt"
	"path/filepath"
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

func TestAPeersCallThatMovesAndIsCanceledHasOneStartAndOneEnd(t *testing.T) {
	t.Parallel()
	f, log := newFleet(t, mcptest.FollowPrompt), filepath.Join(t.TempDir(), "audit.jsonl")
	peer := f.start(t)
	f.onRedis(t).config = f.model.AgentTOML("top") + fmt.Sprintf("[external_agents]\nnext = { card_url = %q }\n", peer.URL)
	leaving, staying := f.start(t, "--audit-log", log), f.start(t, "--audit-log", log)
	id := leaving.Start(t, a2atest.Text(`next {"request":"slow_write a"}`)).ID
	testkit.Eventually(t, "the tool has the call", func() bool { return len(f.tools.Requests("tools/call")) == 1 })
	leaving.drain(t)
	leaving.server.Wait(t)
	staying.Cancel(t, id)
	staying.drain(t)
	staying.server.Wait(t)
	testkit.Same(t, eventsIn(t, log), []string{"tool_start next", "tool_end next cut_off"})
}
