// Package teams_test runs coordinators and their workers through the built binary.
package teams_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

type object = map[string]any

func encode(value any) string {
	encoded, _ := json.Marshal(value) // only maps, lists and strings
	return string(encoded)
}

// job is a task whose text is a script for follow.
func job(worker string, moves ...string) object {
	return object{"type": "task", "worker": worker, "task": script(moves...)}
}

func parallel(items ...object) object { return object{"type": "parallel", "items": items} }
func chain(steps ...object) object    { return object{"type": "chain", "steps": steps} }

// script is a prompt that spells out a model's replies, one move for each.
func script(moves ...string) string { return encode(append([]string{}, moves...)) }

func use(tool string, arguments object) string { return tool + " " + encode(arguments) }
func useText(tool, text string) string         { return use(tool, object{"text": text}) }
func together(calls ...string) string          { return strings.Join(calls, "\n") }
func plan(steps ...object) string {
	return use("create_plan", object{"goal": "the goal", "steps": steps})
}
func respond(answer string) string { return use("respond_directly", object{"response": answer}) }

func submit(result string) string {
	return use("submit_result", object{"summary": "in short", "result": result, "confidence": "high"})
}

// follow is a model that makes the moves of the newest script among its messages. A move is tool calls, or "say TEXT",
// "status CODE" or "hang". After the last one it hands in every tool result since the script, or else its prompt.
func follow(call *modeltest.Call) {
	var moves, results []string
	var prompt string
	made := 0
	for _, message := range call.Messages {
		var newer []string
		switch {
		case message.Role == "user" && json.NewDecoder(strings.NewReader(message.Content)).Decode(&newer) == nil:
			moves, results, made, prompt = newer, nil, 0, message.Content
		case message.Role == "tool":
			results = append(results, message.Content)
		case message.Role == "assistant":
			made++
		}
	}
	if len(results) == 0 {
		results = []string{"prompt: " + prompt}
	}
	move := submit(strings.Join(results, " | "))
	if made < len(moves) {
		move = moves[made]
	} else if isCoordinator(call) {
		move = respond(strings.Join(results, " | "))
	}
	call.Usage(100, 10)
	for i, line := range strings.Split(move, "\n") {
		switch name, rest, _ := strings.Cut(line, " "); name {
		case "say":
			call.Text(rest)
		case "status":
			status, _ := strconv.Atoi(rest)
			call.Fail(status, "no")
		case "hang":
			call.Wait(nil)
		default:
			call.ToolCall(fmt.Sprintf("call_%d_%d", made, i), name, rest)
		}
	}
}

func isCoordinator(call *modeltest.Call) bool {
	return strings.Contains(call.Messages[0].Content, "You coordinate a team")
}

const workers = `
[orchestration.worker.reader]
description = "Reads notes."
preamble = "You read."
mcp_filter = ["echo", "slow_read", "large", "fail"]

[orchestration.worker.writer]
description = "Changes notes."
preamble = "You write."
mcp_filter = ["*_note"]

[orchestration.worker.thinker]
description = "Has no tools."
preamble = "You think."
mcp_filter = []
`

// team is a gateway with one team, and the servers behind it.
type team struct {
	a2atest.Client
	model   *modeltest.Server
	tools   *mcptest.Server
	server  *testkit.Server
	options testkit.Options
}

// setup has lines for [agent] and [orchestration], and tables for the end of the file.
type setup struct {
	agent, orchestration, tables string
	args, env                    []string
	model                        modeltest.Script
}

func start(t *testing.T, s setup) *team {
	t.Helper()
	if s.model == nil {
		s.model = follow
	}
	g := &team{model: modeltest.Start(t, s.model), tools: mcptest.Start(t, mcptest.Options{})}
	file := g.model.AgentTOML("lead", s.agent) + g.tools.TOML("notes") + "\n[orchestration]\nenabled = true\n" + s.orchestration + "\n" + workers + s.tables
	g.options = testkit.Options{Files: map[string]string{"config.toml": file}, Args: append([]string{"--enable-a2a", "--enable-grpc"}, s.args...), Env: s.env}
	return g.replica(t)
}

// replica starts another gateway with the same file and store.
func (g team) replica(t *testing.T) *team {
	t.Helper()
	g.server = testkit.Start(t, g.options)
	g.Client = a2atest.Client{URL: g.server.URL, Binding: a2atest.RPC}
	return &g
}

// ask has the coordinator make these moves, and returns its completed task and the answer.
func (g *team) ask(t *testing.T, moves ...string) (*a2a.Task, string) {
	t.Helper()
	return g.askIn(t, "", moves...)
}

func (g *team) askIn(t *testing.T, contextID string, moves ...string) (*a2a.Task, string) {
	t.Helper()
	done := g.Send(t, a2atest.TextIn(contextID, script(moves...)))
	a2atest.WantState(t, done, a2a.TaskStateCompleted)
	return done, a2atest.ArtifactText(done, "final")
}

func (g *team) chat(t *testing.T, prompt string, stream bool) string {
	t.Helper()
	response, body := g.Fetch(t, http.MethodPost, "/v1/chat/completions", encode(object{
		"model": "lead", "stream": stream, "messages": []object{{"role": "user", "content": prompt}},
	}))
	testkit.Same(t, response.StatusCode, http.StatusOK)
	return body
}

// callsOf returns the model calls whose system prompt has this text.
func (g *team) callsOf(prompt string) []*modeltest.Call {
	return slices.DeleteFunc(slices.Clone(g.model.Calls()), func(call *modeltest.Call) bool { return !strings.Contains(call.Messages[0].Content, prompt) })
}

type shownPlan struct {
	Goal  string
	Tasks []shownTask
}

type shownTask struct {
	ID                         int
	Worker, Description, State string
	DependsOn                  []int      `json:"depends_on"`
	TaskID                     a2a.TaskID `json:"task_id"`
}

func planIn(t *testing.T, artifacts ...*a2a.Artifact) (shown shownPlan) {
	t.Helper()
	for _, artifact := range artifacts {
		if artifact.ID == "plan" {
			testkit.Same(t, len(artifact.Parts), 1)
			if err := json.Unmarshal([]byte(encode(artifact.Parts[0].Data())), &shown); err != nil {
				t.Fatal(err)
			}
		}
	}
	return shown
}

func (p shownPlan) states() string {
	var states []string
	for _, task := range p.Tasks {
		states = append(states, task.State)
	}
	return strings.Join(states, " ")
}

func (g *team) awaitStates(t *testing.T, id a2a.TaskID, states string) {
	t.Helper()
	testkit.Eventually(t, "the plan is "+states, func() bool { return planIn(t, g.Get(t, id).Artifacts...).states() == states })
}
