// Package children_test checks tasks that delegate to other agents, on the built binary.
package children_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// Every model call uses so many tokens.
const inputTokens, outputTokens = 90, 10

// toolError starts a result that the model is told has failed.
const toolError = "Tool returned an error: "

// crew is what replicas share. Its model does what each prompt spells out, as mcptest.FollowPrompt does, and answers
// "recall" with the prompts that it was sent. The tool "gate" waits until the gate that it names is opened.
type crew struct {
	model *modeltest.Server
	tools *mcptest.Server
	gates sync.Map
	env   []string
	// agents are the files by agent. "lead" can ask "middle" and "kid", and "middle" can ask "kid".
	agents map[string]string
}

func newCrew(t *testing.T) *crew {
	c := &crew{tools: mcptest.Start(t, mcptest.Options{Stateless: true})}
	c.tools.Add(&sdk.Tool{Name: "gate"}, func(ctx context.Context, a mcptest.Arguments) (string, error) {
		select {
		case <-c.gate(a.Text):
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return "passed " + a.Text, nil
	})
	c.model = modeltest.Start(t, func(call *modeltest.Call) {
		call.Usage(inputTokens, outputTokens)
		switch {
		case len(call.ToolNames()) == 0:
			call.Text("wrapped up")
		case strings.HasPrefix(call.Prompt(), "recall"):
			var prompts []string
			for _, message := range call.Messages {
				if message.Role == "user" {
					prompts = append(prompts, message.Content)
				}
			}
			call.Text(strings.Join(prompts, "+"))
		default:
			mcptest.FollowPrompt(call)
		}
	})
	c.agents = map[string]string{
		"lead":   c.agent("lead") + "[external_agents]\nkid = { agent = 'kid' }\nmiddle = { agent = 'middle' }\nhasty = { agent = 'kid', timeout_secs = 1 }\n",
		"middle": c.agent("middle") + "[external_agents]\nkid = { agent = 'kid' }\n",
		"kid":    c.agent("kid", "description = 'Keeps the notes.'", "turn_depth = 20"),
	}
	return c
}

func (c *crew) onRedis(t *testing.T) *crew {
	c.env = []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + redistest.Start(t).URL}
	return c
}

func (c *crew) agent(name string, lines ...string) string {
	return c.model.AgentTOML(name, lines...) + c.tools.TOML("notes") + "\n[hitl]\nrequire_approval = ['delete_*']\n"
}

func (c *crew) gate(name string) chan struct{} {
	gate, _ := c.gates.LoadOrStore(name, make(chan struct{}))
	return gate.(chan struct{})
}

func (c *crew) open(name string) { close(c.gate(name)) }

func (c *crew) runs(tool, text string) int {
	return len(slices.DeleteFunc(c.tools.Runs(tool), func(other string) bool { return other != text }))
}

func (c *crew) awaitRun(t *testing.T, tool, text string) {
	t.Helper()
	testkit.Eventually(t, tool+" runs for "+text, func() bool { return c.runs(tool, text) > 0 })
}

type replica struct{ a2atest.Gateway }

func (c *crew) start(t *testing.T, args ...string) replica {
	return c.startWith(t, map[string]string{}, args...)
}

func (c *crew) startWith(t *testing.T, files map[string]string, args ...string) replica {
	for name, file := range c.agents {
		files["agents/"+name+".toml"] = file
	}
	return replica{a2atest.Start(t, testkit.Options{
		Files: files, Env: c.env, Args: append([]string{"--config", "agents", "--default-agent", "lead", "--drain-delay-secs", "0"}, args...),
	})}
}

func (r replica) kill(t *testing.T) {
	r.Server.Signal(syscall.SIGKILL)
	r.Server.Wait(t)
}

func (r replica) drain(t *testing.T) {
	t.Helper()
	r.Server.Signal(syscall.SIGTERM)
	r.Server.AwaitLog(t, regexp.MustCompile("no longer admitting"))
}

// ask spells a call that passes a whole prompt on to another agent.
func ask(agent, prompt string) string {
	arguments, _ := json.Marshal(map[string]string{"request": prompt}) // strings always marshal
	return agent + " " + strings.ReplaceAll(string(arguments), ";", `\u003b`)
}

func reply(to *a2a.Task, part *a2a.Part) *a2a.Message {
	message := a2a.NewMessage(a2a.MessageRoleUser, part)
	message.TaskID = to.ID
	return message
}

// childThatCalled waits until the root shows a call with that text, and returns the task that made it.
func childThatCalled(t *testing.T, c a2atest.Client, root a2a.TaskID, text string) (child a2a.TaskID) {
	t.Helper()
	testkit.Eventually(t, "the root shows the call for "+text, func() bool {
		for _, artifact := range c.Get(t, root).Artifacts {
			if id, copied := artifact.Metadata["task_id"].(string); copied && artifact.Metadata["arguments"] == fmt.Sprintf(`{"text":%q}`, text) {
				child = a2a.TaskID(id)
			}
		}
		return child != ""
	})
	return child
}

func awaitState(t *testing.T, c a2atest.Client, id a2a.TaskID, state a2a.TaskState) (found *a2a.Task) {
	t.Helper()
	testkit.Eventually(t, "the task is "+string(state), func() bool {
		found = c.Get(t, id)
		return found.Status.State == state
	})
	return found
}

func wantQuestion(t *testing.T, asking *a2a.Task, text string) {
	t.Helper()
	a2atest.WantState(t, asking, a2a.TaskStateInputRequired)
	if question := a2atest.StatusText(asking); !strings.Contains(question, fmt.Sprintf(`delete_note {"text":%q}`, text)) {
		t.Fatalf("the question is %q, want one about %q", question, text)
	}
}

func tokensOf(finished *a2a.Task) float64 {
	usage, _ := finished.Metadata["usage"].(map[string]any)
	input, _ := usage["input_tokens"].(float64)
	output, _ := usage["output_tokens"].(float64)
	return input + output
}
