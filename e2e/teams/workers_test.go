package teams_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const approval = "\n[hitl]\nrequire_approval = ['delete_*']\n"

func decide(parked *a2a.Task, word string) *a2a.Message {
	return a2a.NewMessageForTask(a2a.MessageRoleUser, parked, a2a.NewTextPart(word))
}

func waitFor(tool, text string) string {
	return use("wait_for", object{"probe": object{"tool": tool, "args": object{"text": text}}, "until": object{"matches": text}})
}

func TestWorkerHasItsOwnModelToolsAndDepth(t *testing.T) {
	t.Parallel()
	small := modeltest.Start(t, follow)
	g := start(t, setup{agent: "nudge_last_turn = true", tables: `
[orchestration.worker.junior]
description = "d"
preamble = "You are new."
mcp_filter = ["echo"]
turn_depth = 0
llm = { provider = "openai", model = "small", api_key = "k", base_url = "` + small.URL + `" }`})
	_, answer := g.ask(t, plan(parallel(
		job("junior", useText("echo", "a"), useText("echo", "b"), "say got as far as a"), job("junior", useText("write_note", "c")))))
	testkit.Contains(t, answer, "Task 0 (junior): failed (depth_exhausted)", "got as far as a", "Task 1 (junior): completed", `no tool named "write_note"`, "Call submit_result, and no other tool")
	testkit.Same(t, g.tools.Runs("echo"), []string{"a"})
	first := small.Calls()[0]
	testkit.Same(t, []any{first.Model, first.ToolNames()}, []any{"small", []string{"echo", "submit_result", "read_artifact", "wait_for"}})
	testkit.Lacks(t, first.Messages[0].Content, modeltest.SystemPrompt)
}

func TestCorrectiveRetryRepeatsNoSideEffect(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	_, answer := g.ask(t, plan(parallel(
		job("writer", useText("write_note", "a"), "say I wrote it."),
		job("writer", useText("write_note", "b"), "say I wrote b, and all is well.", "say Sorry."),
		job("writer", together(useText("write_note", "c"), submit("a guess"))))))
	testkit.Contains(t, answer, "Task 0 (writer): completed", "wrote a", "Task 1 (writer): failed (soft_failure)", "I wrote b, and all is well.",
		"wrote c | ", "it came with other calls")
	testkit.Same(t, slices.Sorted(slices.Values(g.tools.Runs("write_note"))), []string{"a", "b", "c"})
}

func TestDuplicateCallsAreWarnedOfAndThenStopped(t *testing.T) {
	t.Parallel()
	g := start(t, setup{agent: "turn_depth = 20"})
	var loop []string
	for _, why := range strings.Fields("one two three four five six seven") {
		loop = append(loop, use("large", object{"text": "same ", "times": 200, "_aura_reasoning": why}))
	}
	_, answer := g.ask(t, plan(job("reader", loop...)))
	testkit.Contains(t, answer, "failed (loop_detected)", "- large succeeded (five)")
	testkit.Same(t, len(g.tools.Runs("large")), 5)
	calls := g.callsOf("You read.")
	testkit.Lacks(t, calls[2].ToolResults()[0], "[DUPLICATE_CALL")
	testkit.Contains(t, calls[3].ToolResults()[0], "[DUPLICATE_CALL_GUIDANCE]")
	testkit.Contains(t, calls[5].ToolResults()[0], "[DUPLICATE_CALL_ABORT]")

	g.ask(t, plan(job("reader", together(slices.Repeat([]string{useText("echo", "same")}, 20)...))))
	testkit.Same(t, len(g.tools.Runs("echo")), 8) // those that began together

	_, answer = g.ask(t, plan(job("reader", slices.Repeat([]string{useText("fail", "down")}, 6)...)))
	testkit.Contains(t, answer, "Task 0 (reader): completed")
}

func TestReasoningReachesTheCoordinatorAndNotTheServer(t *testing.T) {
	t.Parallel()
	g := start(t, setup{orchestration: "artifacts = { show_tool_reasoning_in_continuation = true }"})
	_, answer := g.ask(t, plan(job("reader", use("echo", object{"text": "a", "_aura_reasoning": "to be sure"}))))
	testkit.Contains(t, answer, "- echo succeeded (to be sure)")
	testkit.Contains(t, string(g.callsOf("You read.")[0].Tools[0].Function.Parameters), "_aura_reasoning")
	testkit.Same(t, g.tools.Requests("tools/call")[0].Arguments, `{"text":"a"}`)
}

func TestTimeoutsEndAWorkersTask(t *testing.T) {
	t.Parallel()
	g := start(t, setup{orchestration: "timeouts = { per_call_timeout_secs = 3 }"})
	_, answer := g.ask(t, plan(job("reader", useText("slow_read", "a"))))
	testkit.Contains(t, answer, "failed (agent_timeout)")

	g = start(t, setup{orchestration: "timeouts = { stream_inactivity_timeout_secs = 1 }"})
	_, answer = g.ask(t, plan(parallel(job("thinker"), job("thinker", "say Half a\nhang"))))
	testkit.Contains(t, answer, "silent for too long")
}

func TestSiblingsGoOnWhileOneWaitsForApproval(t *testing.T) {
	t.Parallel()
	g := start(t, setup{tables: approval})
	parked := g.Send(t, a2atest.Text(script(plan(parallel(
		job("writer", useText("delete_note", "old")), chain(job("reader", useText("slow_read", "a")), job("writer", useText("write_note", "next"))))))))
	a2atest.WantState(t, parked, a2a.TaskStateInputRequired)
	testkit.Contains(t, a2atest.StatusText(parked), `delete_note {"text":"old"}`)
	g.tools.Release()
	testkit.Eventually(t, "the sibling's dependant runs", func() bool { return len(g.tools.Runs("write_note")) == 1 })
	testkit.Same(t, g.tools.Runs("delete_note"), nil)
	testkit.Contains(t, a2atest.ArtifactText(g.Send(t, decide(parked, "approve")), "final"), "3 completed", "deleted old")
}

func TestRequestApprovalAsksAndUnlocksNothing(t *testing.T) {
	t.Parallel()
	g := start(t, setup{tables: "\n[hitl]\nrequire_approval = ['*']\n"})
	parked := g.Send(t, a2atest.Text(script(plan(job("writer",
		use("request_approval", object{"action_description": "drop the old note", "risk_rationale": "it is the only copy"}),
		use("read_artifact", object{"filename": "none"}), useText("delete_note", "old"))))))
	testkit.Contains(t, a2atest.StatusText(parked), "request_approval", "it is the only copy")
	parked = g.Send(t, decide(parked, "approve"))
	testkit.Contains(t, a2atest.StatusText(parked), "delete_note")
	testkit.Contains(t, a2atest.ArtifactText(g.Send(t, decide(parked, "deny")), "final"), "The user approved the action.", "The user denied this call")
	testkit.Same(t, g.tools.Runs("delete_note"), nil)
}

func TestWaitForObeysTheFilterAndApproval(t *testing.T) {
	t.Parallel()
	g := start(t, setup{tables: approval})
	_, answer := g.ask(t, plan(job("reader", waitFor("echo", "ready"), waitFor("write_note", "a"), waitFor("wait_for", "a"))))
	testkit.Contains(t, answer, `"reason":"matched","last_observation":"ready"`)
	testkit.Same(t, strings.Count(answer, "probe.tool must name one of your tools"), 2)
	testkit.Same(t, g.tools.Runs("write_note"), nil)

	guarded := script(plan(job("writer", waitFor("delete_note", "old"))))
	testkit.Contains(t, g.chat(t, guarded, false), "nobody can be asked")
	parked := g.Send(t, a2atest.Text(guarded))
	testkit.Contains(t, a2atest.StatusText(parked), "wait_for", "delete_note")
	testkit.Same(t, g.tools.Runs("delete_note"), nil)
	testkit.Contains(t, a2atest.ArtifactText(g.Send(t, decide(parked, "approve")), "final"), `"last_observation":"deleted old"`)
	testkit.Same(t, g.tools.Runs("delete_note"), []string{"old"})
}
