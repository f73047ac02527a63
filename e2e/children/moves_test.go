package children_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

// withPeer gives "lead" a streaming and a blocking way to reach a gateway that has "kid".
func (c *crew) withPeer(t *testing.T) (peer a2atest.Client) {
	peer = c.start(t).Client
	c.agents["lead"] += fmt.Sprintf("streaming = { url = '%[1]s/agents/kid', streaming = true }\nblocking = '%[1]s/agents/kid'\n", peer.URL)
	return peer
}

func countIn(t *testing.T, peer a2atest.Client, state a2a.TaskState) int {
	return peer.List(t, &a2a.ListTasksRequest{Status: state}).TotalSize
}

func TestATreeOutlivesItsReplica(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	peer := c.withPeer(t)
	old, heir := c.onRedis(t).start(t), c.start(t)

	carried := old.Start(t, a2atest.Text(ask("kid", "write_note finished")+"&"+ask("kid", "gate cut")+"; write_note after"))
	asking := old.Send(t, a2atest.Text(ask("middle", ask("kid", "delete_note later"))))
	followed := old.Start(t, a2atest.Text(ask("streaming", "gate streamed")+"&"+ask("blocking", "gate blocked")))
	doomed := old.Start(t, a2atest.Text(ask("kid", "gate local")))
	doomedAtPeer := old.Start(t, a2atest.Text(ask("streaming", "gate far")+"&"+ask("blocking", "gate farther")))
	for _, gate := range []string{"cut", "streamed", "blocked", "local", "far", "farther"} {
		c.awaitRun(t, "gate", gate)
	}
	awaitState(t, heir.Client, childThatCalled(t, heir.Client, carried.ID, "finished"), a2a.TaskStateCompleted)
	orphan := childThatCalled(t, heir.Client, doomed.ID, "local")
	old.kill(t)

	heir.Cancel(t, doomed.ID)
	a2atest.WantState(t, heir.Get(t, orphan), a2a.TaskStateCanceled)
	heir.Cancel(t, doomedAtPeer.ID)
	testkit.Eventually(t, "the peer's tasks are canceled", func() bool { return countIn(t, peer, a2a.TaskStateCanceled) == 2 })

	a2atest.WantAnswer(t, heir.Send(t, reply(asking, a2a.NewTextPart("approve"))), "deleted later")
	c.open("streamed")
	c.open("blocked")
	a2atest.WantAnswer(t, heir.Await(t, followed.ID), "passed streamed | passed blocked")
	a2atest.WantAnswer(t, heir.Await(t, carried.ID),
		"wrote finished | "+toolError+"The agent did not complete the task. The turn was interrupted during a tool call, which may have taken effect: gate. | wrote after")
	storetest.Equal(t, []int{c.runs("write_note", "finished"), len(c.tools.Runs("gate"))}, []int{1, 6})
}

func TestATreeMovesWholeWhenItsReplicaLeaves(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	c.withPeer(t)
	heir, old := c.onRedis(t).start(t), c.start(t, "--max-running-turns", "2")
	atPeer := old.Start(t, a2atest.Text(ask("streaming", "gate far")))
	// One child runs, and two wait for a place.
	local := old.Start(t, a2atest.Text(ask("kid", "gate near; write_note a")+"&"+ask("kid", "gate near; write_note b")+"&"+ask("kid", "gate near; write_note c")))
	c.awaitRun(t, "gate", "near")
	c.awaitRun(t, "gate", "far")
	old.drain(t)
	c.open("near")
	storetest.Equal(t, old.Server.Wait(t), 0) // it does not wait for the peer
	c.open("far")

	a2atest.WantAnswer(t, heir.Await(t, local.ID), "passed near | wrote a | passed near | wrote b | passed near | wrote c")
	a2atest.WantAnswer(t, heir.Await(t, atPeer.ID), "passed far")
	storetest.Equal(t, []int{c.runs("gate", "near"), c.runs("gate", "far")}, []int{3, 1})
}

func TestALoneReplicaFinishesItsTreesBeforeItLeaves(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	a := c.start(t)
	stream := a.Stream(t, a2atest.Text(ask("middle", ask("kid", "gate lone"))+";"+ask("kid", "write_note lone")))
	c.awaitRun(t, "gate", "lone")
	a.drain(t)
	c.open("lone")
	stream.Rest(t)
	storetest.Equal(t, []any{stream.State, stream.Texts["response"]}, []any{a2a.TaskStateCompleted, "passed lone | wrote lone"})
}

func TestAChildRunsWithTheHeadersOfTheMessageThatLetIt(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	c.agents["kid"] = strings.Replace(c.agents["kid"], "\n[hitl]", "headers_from_request = { Authorization = 'X-Token' }\n[hitl]", 1)
	a, b := c.onRedis(t).start(t), c.start(t)
	root := a.With("X-Token", "asker").Send(t, a2atest.Text(ask("kid", "write_note asker; delete_note approver")+"&"+ask("kid", "gate asker")))
	wantQuestion(t, root, "approver")
	c.open("asker")
	awaitState(t, b.Client, childThatCalled(t, b.Client, root.ID, "approver"), a2a.TaskStateInputRequired)
	done := b.With("X-Token", "approver").Send(t, reply(root, a2a.NewTextPart("approve")))
	a2atest.WantAnswer(t, done, "wrote asker | deleted approver | passed asker")
	calls := c.tools.Requests("tools/call")
	storetest.Equal(t, len(calls), 3)
	for _, call := range calls {
		storetest.Equal(t, call.Arguments, fmt.Sprintf(`{"text":%q}`, call.Header.Get("Authorization")))
	}
}
