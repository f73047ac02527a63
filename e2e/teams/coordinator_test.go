package teams_test

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// long is a result over result_artifact_threshold.
var long = strings.Repeat("word ", 1000) + "THE END"

func TestCoordinatorAnswersOrAsksWithoutAPlan(t *testing.T) {
	t.Parallel()
	g := start(t, setup{orchestration: "max_tools_per_worker = 3"})
	done, answer := g.ask(t, together(respond("Hello."), plan(job("thinker"))))
	testkit.Same(t, []any{answer, len(planIn(t, done.Artifacts...).Tasks), g.model.Count()}, []any{"Hello.", 0, 1})
	_, answer = g.ask(t, use("request_clarification", object{"question": "Which cluster?", "options": []string{"east", "west"}}))
	testkit.Same(t, answer, "Which cluster?\n- east\n- west")

	first := g.model.Calls()[0]
	testkit.Same(t, first.ToolNames(), []string{"respond_directly", "create_plan", "request_clarification", "read_artifact", "list_prior_runs"})
	testkit.Contains(t, first.Messages[0].Content, modeltest.SystemPrompt, "## reader\nReads notes.\nTools: echo, fail, large, 1 more", "Has no tools.\nTools: none configured")
	if !regexp.MustCompile(`\[The time is 2\d{3}-.*Z\.\]$`).MatchString(first.Prompt()) {
		t.Errorf("the prompt has no time: %s", first.Prompt())
	}
	_, models := g.Fetch(t, "GET", "/v1/models", "")
	testkit.Lacks(t, models, "reader")
}

func TestOnlyTheFirstRoutingCallCounts(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	_, answer := g.ask(t, together(plan(job("writer", useText("write_note", "a"))), plan(job("writer", useText("write_note", "b"))), respond("early")))
	testkit.Same(t, g.tools.Runs("write_note"), []string{"a"})
	testkit.Same(t, strings.Count(answer, "did not run"), 2)
}

func TestCoordinatorThatGoesWrong(t *testing.T) {
	t.Parallel()
	g := start(t, setup{orchestration: "max_planning_cycles = 1"})
	found := plan(job("thinker", submit("the finding")))
	for name, c := range map[string]struct {
		moves     []string
		want      []string
		truncated any
	}{
		"mends a bad plan":     {[]string{plan(), plan(job("nobody")), found}, []string{"steps is empty", `no worker "nobody"`, "the finding"}, nil},
		"mends a plain reply":  {[]string{"say Hm.", found}, []string{"the finding"}, nil},
		"answers in plain":     {[]string{found, "say One.", "say Two.", "say Three."}, []string{"Three."}, nil},
		"plans past the limit": {[]string{found, found, found, found}, []string{"max_planning_cycles", "the finding"}, true},
		"fails after a plan":   {[]string{found, "status 400"}, []string{"wrote no answer", "rejected the request", "the finding"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			done, answer := g.ask(t, c.moves...)
			testkit.Contains(t, answer, c.want...)
			testkit.Same(t, done.Metadata["truncated"], c.truncated)
		})
	}
	a2atest.WantState(t, g.Send(t, a2atest.Text(script("status 400"))), a2a.TaskStateFailed)
}

func TestGeneralWorkerGetsTheWholeRequest(t *testing.T) {
	t.Parallel()
	request := strings.Repeat("A long request. ", 50)
	for name, c := range map[string]struct{ orchestration, tool, arguments string }{
		"the coordinator never decides": {},
		"direct answers are off":        {"allow_direct_answers = false", "respond_directly", `{"response":"A guess."}`},
		"questions are off":             {"allow_clarification = false", "request_clarification", `{"question":"What?"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := start(t, setup{orchestration: "worker_system_prompt = 'You do anything.'\n" + c.orchestration, model: func(call *modeltest.Call) {
				switch {
				case !isCoordinator(call):
					call.ToolCall("s", "submit_result", encode(object{"result": "done"}))
				case len(call.ToolResults()) > 0:
					call.ToolCall("r", "respond_directly", `{"response":"From the worker."}`)
				case c.tool == "":
					call.Text("Hm.")
				default:
					call.ToolCall("c", c.tool, c.arguments)
				}
			}})
			a2atest.WantAnswer(t, g.Send(t, a2atest.Text(request)), "From the worker.")
			general := g.callsOf("You do anything.")
			testkit.Same(t, len(general), 1)
			testkit.Same(t, general[0].Transcript(), []string{"user: " + request})
			testkit.Contains(t, strings.Join(general[0].ToolNames(), " "), "echo", "write_note")
		})
	}
}

func TestCoordinatorsCallIsTriedAgainAfterATimeout(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	g := start(t, setup{orchestration: "timeouts = { per_call_timeout_secs = 1 }", model: func(call *modeltest.Call) {
		if calls.Add(1) == 1 {
			call.Text("Half a")
			call.Wait(nil)
			return
		}
		follow(call)
	}})
	testkit.Contains(t, g.chat(t, script(respond("Second try.")), false), `"content":"Second try."`)
}

func TestRequestFailsWhenOnlyProvidersFailed(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	done := g.Send(t, a2atest.Text(script(plan(parallel(job("thinker", "status 401"), job("thinker", "status 404"))))))
	a2atest.WantState(t, done, a2a.TaskStateFailed)
	testkit.Contains(t, a2atest.StatusText(done), "model provider")

	_, answer := g.ask(t, plan(parallel(job("thinker", "status 401"), job("thinker", "status 404"), job("thinker", "status 503"), job("thinker"))))
	testkit.Contains(t, answer, "0 (thinker): failed (provider_auth_error)", "1 (thinker): failed (provider_not_found)", "2 (thinker): failed (provider_overloaded)")
}

func TestLongResultsAndEarlierRunsCanBeRead(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	const file = "task-0-reader-iter-1-result.txt"
	read := use("read_artifact", object{"filename": file})
	done, answer := g.askIn(t, "incident", plan(
		job("reader", use("large", object{"text": "log ", "times": 200}), submit(long)), job("thinker", read, submit("read it"))))
	testkit.Contains(t, answer, "Summary:\nin short", file)
	dependant := g.callsOf("You think.")
	testkit.Contains(t, dependant[0].Prompt(), "word word", file)
	testkit.Lacks(t, answer+dependant[0].Prompt(), "THE END")
	testkit.Contains(t, dependant[1].ToolResults()[0], `"found":true`, "THE END")
	a2atest.WantAnswer(t, g.Get(t, planIn(t, done.Artifacts...).Tasks[0].TaskID), long)

	output := regexp.MustCompile(`output: (\S+)`).FindStringSubmatch(answer)[1]
	_, answer = g.askIn(t, "incident", together(
		"list_prior_runs {}", read, use("read_artifact", object{"filename": file, "run_id": "run-1"}), use("read_artifact", object{"filename": output})))
	results := strings.Split(answer, " | ")
	testkit.Contains(t, results[0], `"run_id":"run-1"`, `"outcome":"completed"`, `"goal":"the goal"`, "Task 1 (thinker), completed", `"results_artifact":"create_plan_`)
	testkit.Contains(t, results[1], `"found":false`)
	testkit.Contains(t, results[2], "THE END")
	testkit.Contains(t, results[3], "log log log")
	testkit.Contains(t, g.model.Calls()[g.model.Count()-1].Prompt(), "- run-1, ", "completed: the goal")

	_, answer = g.askIn(t, "another", use("read_artifact", object{"filename": file, "run_id": "run-1"}))
	testkit.Contains(t, answer, `"found":false`)
}

func TestResultsOfAWidePlanAreShownWhole(t *testing.T) {
	t.Parallel()
	g := start(t, setup{})
	var jobs []object
	for range 10 {
		jobs = append(jobs, job("reader", use("large", object{"text": "finding ", "times": 490})))
	}
	_, answer := g.ask(t, plan(parallel(jobs...)))
	testkit.Same(t, strings.Count(answer, strings.Repeat("finding ", 490)), 10)
}

func TestHowMuchOfTheToolsTheCoordinatorSees(t *testing.T) {
	t.Parallel()
	full := start(t, setup{orchestration: "tools_in_planning = 'full'", tables: approval})
	full.ask(t)
	testkit.Contains(t, full.model.Calls()[0].Messages[0].Content, "\n- delete_note (needs approval): ", "\n- echo: ")

	none := start(t, setup{orchestration: "tools_in_planning = 'none'"})
	_, answer := none.ask(t, "list_tools {}", use("inspect_tool_params", object{"tool_name": "large"}))
	testkit.Lacks(t, none.model.Calls()[0].Messages[0].Content, "echo")
	testkit.Contains(t, answer, `"name":"write_note"`, `"workers":["writer"]`, `"times":{"type":"integer"}`)
}

func TestTeamsAnswerSatisfiesTheOutputSchema(t *testing.T) {
	t.Parallel()
	g := start(t, setup{agent: `output_schema = '{"type":"object","required":["cause"],"properties":{"cause":{"type":"string"}}}'`})
	found := plan(job("thinker", submit("not JSON")))
	for _, ending := range [][]string{
		{use("respond_directly", object{"response": object{"cause": "disk"}})}, {`say {"cause":"disk"}`}, {respond("The disk."), `say {"cause":"disk"}`},
	} {
		done, _ := g.ask(t, append([]string{found}, ending...)...)
		testkit.Same(t, done.Artifacts[len(done.Artifacts)-1].Parts[0].Data(), any(object{"cause": "disk"}))
	}
	a2atest.WantState(t, g.Send(t, a2atest.Text(script(found, "status 400"))), a2a.TaskStateFailed)
}
