package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// oddAgent is a name that no header could carry, and that a path must escape.
const oddAgent = "équipe 日本 'one' #1?"

const (
	annKey, annSpareKey = "the-key-of-ann-0123456789", "the-spare-key-of-ann-0123456789"
	leadKey, globexKey  = "the-key-of-lead-0123456789", "the-key-of-globex-0123456789"
	operatorKey         = "the-key-of-platform-0123456789"
	thriftyKey          = "the-key-of-initech-0123456789"

	operators = `operators.platform = { api_keys = ["` + operatorKey + `"], tenants = ["*"] }
`
	people = operators + `tenants.initech = { api_keys = ["` + thriftyKey + `"], tokens_per_day = 1 }
tenants.globex = { api_keys = ["` + globexKey + `"], agents = ["*quipe*"], default_agent = "` + oddAgent + `" }
tenants.acme.users.ann = { api_keys = ["` + annKey + `", "` + annSpareKey + `"] }
tenants.acme.users.lead = { api_keys = ["` + leadKey + `"], groups = ["oncall"] }
`
	price   = "price = { input = 3, output = 15 }\n"
	workers = `[orchestration]
enabled = true
worker.logs = { description = "Searches logs.", preamble = "Search." }
worker.metrics = { description = "Queries metrics.", preamble = "Query." }
`
)

// gateway is a server with these agents: helper has tools and is the default, guarded needs an approver, counter
// answers with data, team has workers, and oddAgent echoes.
type gateway struct {
	a2atest.Client
	model *modeltest.Server
	tools *mcptest.Server
	// next is what the model goes on with after a prompt of "dictate". Closing it ends the answer.
	next chan string
}

func startGateway(t *testing.T, options testkit.Options) *gateway {
	t.Helper()
	g := &gateway{tools: mcptest.Start(t, mcptest.Options{}), next: make(chan string, 16)}
	g.model = modeltest.Start(t, g.answer)
	const approval = "\n[hitl]\nrequire_approval = [\"delete_*\"]\n"
	agent := func(name string, lines ...string) string {
		return g.model.AgentTOML(name, lines...) + price + g.tools.TOML("notes") + approval
	}
	options.Files = map[string]string{
		"tenants.toml":        people,
		"operators.toml":      operators,
		"agents/helper.toml":  agent("helper", `description = "Keeps notes."`, `input_modes = ["text/*", "image/*"]`),
		"agents/guarded.toml": agent("guarded") + "approvers = ['oncall']\n",
		"agents/counter.toml": agent("counter", `output_schema = '{"type": "object"}'`),
		"agents/team.toml":    agent("team") + workers,
		"agents/odd.toml":     "[agent]\nname = \"" + oddAgent + "\"\n[agent.llm]\nprovider = \"demo\"\n",
	}
	options.Args = append([]string{"--enable-a2a", "--config", "agents", "--default-agent", "helper"}, options.Args...)
	g.Client = a2atest.Client{URL: testkit.Start(t, options).URL, Binding: a2atest.RPC}
	return g
}

// startShared starts a gateway with tenants, an approver and an operator.
func startShared(t *testing.T) *gateway {
	t.Helper()
	return startGateway(t, testkit.Options{Args: []string{"--tenants", "tenants.toml"}})
}

func (g *gateway) as(key string) a2atest.Client { return g.With("Authorization", "Bearer "+key) }

// answer echoes, except as the prompt's first word directs.
func (g *gateway) answer(call *modeltest.Call) {
	if playTeam(call) {
		return
	}
	if notes, inTurn := strings.CutPrefix(call.Prompt(), "delete in turn "); inTurn {
		// Each round adds a reply and a result to the system prompt and the user's.
		if left := strings.Fields(notes)[len(call.Messages)/2-1:]; len(left) > 0 {
			call.ToolCall("call", "delete_note", `{"text":"`+left[0]+`"}`)
			return
		}
	}
	if results := call.ToolResults(); len(results) > 0 {
		call.Text("Results: " + strings.Join(results, " | "))
		call.Usage(1200, 30)
		return
	}
	switch word, rest, _ := strings.Cut(call.Prompt(), " "); word {
	case "dictate":
		g.dictate(call)
	case "call": // each further word is tool:text
		for i, step := range strings.Fields(rest) {
			tool, text, _ := strings.Cut(step, ":")
			call.ToolCall("call_"+string(rune('a'+i)), tool, `{"text":"`+text+`"}`)
		}
		call.Usage(100, 4)
	case "delete":
		call.ToolCall("call", "delete_note", rest)
	case "hoard": // more than an operator is sent with a task
		for _, id := range []string{"a", "b", "c", "d", "e"} {
			call.ToolCall(id, "large", `{"text":"some words","times":90000}`)
		}
	case "fail":
		call.Fail(http.StatusBadRequest, "secret provider detail")
	case "ramble":
		call.Text("And so")
		call.FinishReason("length")
	case "recall":
		call.Text(strings.Join(call.Transcript(), "; "))
	default:
		modeltest.Echo(call)
	}
}

func (g *gateway) dictate(call *modeltest.Call) {
	for {
		select {
		case text, more := <-g.next:
			if !more {
				return
			}
			call.Words(text)
		case <-call.Gone():
			return
		}
	}
}

func openHelper(t *testing.T, origin string) *tab {
	t.Helper()
	return openTab(t, origin+"/console#agent=helper")
}

// startConsole opens a new gateway's console on the helper agent.
func startConsole(t *testing.T, args ...string) (*gateway, *tab) {
	t.Helper()
	g := startGateway(t, testkit.Options{Args: args})
	return g, openHelper(t, g.URL)
}
