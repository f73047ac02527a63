package teams_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

var investigation = plan(parallel(job("reader", useText("echo", "disk full")), job("thinker", submit("since noon"))), job("writer", useText("write_note", "clean up")))

func TestEveryBindingShowsThePlanAndItsProgress(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	g.Each(t, a2atest.All, func(t *testing.T, client a2atest.Client) {
		stream := client.Stream(t, a2atest.Text(script("say Let me see.\n"+investigation, respond("The disk is full."))))
		var states, calls []string
		frames := stream.Rest(t)
		for _, frame := range frames {
			if update, ok := frame.Event.(*a2a.TaskArtifactUpdateEvent); ok && update.Artifact.ID == "plan" {
				states = append(states, planIn(t, update.Artifact).states())
			} else if ok && update.Artifact.Metadata["type"] == "tool_call" {
				calls = append(calls, update.Artifact.Name)
			}
		}
		testkit.Same(t, stream.State, a2a.TaskStateCompleted)
		testkit.Same(t, states[0], "working working pending")
		testkit.Same(t, states[len(states)-2:], []string{"completed completed working", "completed completed completed"})
		testkit.Same(t, calls, []string{"create_plan", "echo", "write_note"})

		done := client.Get(t, frames[0].TaskInfo().TaskID)
		a2atest.WantAnswer(t, done, "The disk is full.")
		testkit.Lacks(t, encode(stream.Texts), "Let me see", "since noon")
		testkit.Contains(t, encode(done.Metadata["usage"]), `"input_tokens":700`, `"output_tokens":70`)
		shown := planIn(t, done.Artifacts...)
		last := shown.Tasks[2]
		testkit.Same(t, []any{shown.Goal, last.ID, last.Worker, last.DependsOn}, []any{"the goal", 2, "writer", []int{0, 1}})
		testkit.Contains(t, last.Description, "write_note")
		child := client.Get(t, last.TaskID)
		a2atest.WantAnswer(t, child, "wrote clean up")
		testkit.Same(t, child.Metadata["parent_task_id"], any(string(done.ID)))
	})
}

func TestChatGetsOnlyTheAnswerWithTheWholeUsage(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	prompt := script("say Thinking.", "say Planning.\n"+investigation, respond("The disk is full."))
	whole, streamed := g.chat(t, prompt, false), g.chat(t, prompt, true)
	testkit.Contains(t, whole, `"content":"The disk is full."`, `"prompt_tokens":800`)
	testkit.Same(t, strings.Count(streamed, "The disk is full."), 1)
	testkit.Lacks(t, whole+streamed, "Thinking", "Planning", "since noon")
	testkit.Contains(t, g.chat(t, script(plan(job("thinker", submit(long))), use("read_artifact", object{"filename": "task-0-thinker-iter-1-result.txt"})), false), "THE END")
}

func TestKagentGetsTheAnswerOnce(t *testing.T) {
	t.Parallel()
	controller := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(controller.Close)
	g := start(t, setup{args: []string{"--kagent-token-file", "no-token"}, env: []string{"KAGENT_URL=" + controller.URL, "KAGENT_NAME=lead", "KAGENT_NAMESPACE=ops"}})
	var bubbles []string
	for _, frame := range g.On(a2atest.Legacy).Stream(t, a2atest.Text(script(investigation, respond("The disk is full.")))).Rest(t) {
		switch event := frame.Event.(type) {
		case *a2a.TaskArtifactUpdateEvent:
			if event.LastChunk {
				bubbles = append(bubbles, event.Artifact.Parts[0].Text())
			}
		case *a2a.TaskStatusUpdateEvent:
			if message := event.Status.Message; message != nil && message.Parts[0].Metadata["kagent_type"] == "function_call" {
				bubbles = append(bubbles, message.Parts[0].Data().(object)["name"].(string))
			}
		}
	}
	testkit.Same(t, bubbles, []string{"create_plan", "echo", "write_note", "The disk is full."})
}

func TestTaskStartsWhenItsOwnDependenciesEnd(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	started := g.Start(t, a2atest.Text(script(plan(
		parallel(job("reader", useText("slow_read", "a")), chain(job("thinker", submit("first")), job("thinker", submit("second")))), job("thinker")))))
	g.awaitStates(t, started.ID, "working completed completed pending")
	g.tools.Release()
	done := g.Await(t, started.ID)
	lastPrompt := a2atest.ArtifactText(g.Get(t, planIn(t, done.Artifacts...).Tasks[3].TaskID), "final")
	testkit.Contains(t, lastPrompt, "read a", "\nsecond")
	testkit.Lacks(t, lastPrompt, "first", "the goal", "create_plan")
}

func TestFanOutIsBounded(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	started := g.Start(t, a2atest.Text(script(plan(parallel(slices.Repeat([]object{job("reader", useText("slow_read", "a"))}, 10)...)))))
	g.awaitStates(t, started.ID, strings.Repeat("working ", 8)+"pending pending")
	testkit.Eventually(t, "eight tools run at once", func() bool { return len(g.tools.Runs("slow_read")) == 8 })
	g.tools.Release()
	testkit.Contains(t, a2atest.ArtifactText(g.Await(t, started.ID), "final"), "10 completed")
}

func TestFailureBlocksOnlyItsDependantsAndTheNextPlanMendsIt(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	done, answer := g.ask(t,
		plan(parallel(chain(job("thinker", "status 400"), job("writer", useText("write_note", "never"))), job("thinker", submit("fine")))),
		plan(job("writer", useText("write_note", "again"))))
	testkit.Contains(t, answer, "1 completed, 1 failed and 1 were blocked", "Task 0 (thinker): failed (agent_error)", "Task 1 (writer): blocked", "fine", "Plan 2 has ended")
	testkit.Same(t, g.tools.Runs("write_note"), []string{"again"})
	testkit.Same(t, planIn(t, done.Artifacts...).states(), "completed")
}

func TestPlanGoesOnAfterItsReplicaIsKilled(t *testing.T) {
	t.Parallel()
	first := start(t, setup{tables: approval, env: []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + redistest.Start(t).URL}})
	parked := first.Send(t, a2atest.Text(script(
		plan(job("writer", useText("write_note", "once"), submit(long)), job("writer", useText("delete_note", "old"))),
		use("read_artifact", object{"filename": "task-0-writer-iter-1-result.txt"}))))
	a2atest.WantState(t, parked, a2a.TaskStateInputRequired)
	first.server.Signal(syscall.SIGKILL)
	first.server.Wait(t)

	done := first.replica(t).Send(t, decide(parked, "approve"))
	testkit.Contains(t, a2atest.ArtifactText(done, "final"), "2 completed", "deleted old", "THE END")
	testkit.Same(t, first.tools.Runs("write_note"), []string{"once"})
	testkit.Contains(t, encode(done.Metadata["usage"]), `"input_tokens":700`)
}

func TestPlanOutlivesAnEditThatRemovesAWorker(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	started := g.Start(t, a2atest.Text(script(plan(job("reader", useText("slow_read", "a")), parallel(job("thinker"), job("writer"))))))
	testkit.Eventually(t, "the tool runs", func() bool { return len(g.tools.Runs("slow_read")) == 1 })
	g.removeWorker(t, "thinker")
	g.tools.Release()
	done := g.Await(t, started.ID)
	testkit.Same(t, planIn(t, done.Artifacts...).states(), "completed failed completed")
	testkit.Contains(t, a2atest.ArtifactText(done, "final"), "It could not be started")
}

func TestCancelStopsTheWorkers(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	started := g.Start(t, a2atest.Text(script(plan(job("reader", useText("slow_read", "a")), job("writer", useText("write_note", "never"))))))
	testkit.Eventually(t, "the tool runs", func() bool { return len(g.tools.Runs("slow_read")) == 1 })
	g.awaitStates(t, started.ID, "working pending")
	g.Cancel(t, started.ID)
	g.awaitStates(t, started.ID, "canceled canceled")
	a2atest.WantState(t, g.Await(t, planIn(t, g.Get(t, started.ID).Artifacts...).Tasks[0].TaskID), a2a.TaskStateCanceled)
	testkit.Same(t, g.tools.Runs("write_note"), nil)
}

func TestBudgetCoversTheWorkers(t *testing.T) {
	t.Parallel()
	g := start(t, setup{agent: "max_task_tokens = 300"})
	done, answer := g.ask(t, plan(job("reader", useText("echo", "a"), useText("echo", "b"), "say half done")), "say Out of budget.")
	testkit.Same(t, []any{answer, done.Metadata["stopped_by"]}, []any{"Out of budget.", "budget"})
	testkit.Same(t, g.tools.Runs("echo"), []string{"a"})
	testkit.Contains(t, g.callsOf("You coordinate")[1].ToolResults()[0], "budget_exhausted", "half done", "Answer it now without tools")
}
