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

// gateway is a server with two agents: helper, which has tools, and oddAgent, which echoes.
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
	options.Files = map[string]string{
		"agents/helper.toml": g.model.AgentTOML("helper", `description = "Keeps notes."`) + g.tools.TOML("notes") +
			"\n[hitl]\nrequire_approval = [\"delete_*\"]\n",
		"agents/odd.toml": "[agent]\nname = \"" + oddAgent + "\"\n[agent.llm]\nprovider = \"demo\"\n",
	}
	options.Args = append([]string{"--enable-a2a", "--config", "agents", "--default-agent", "helper"}, options.Args...)
	g.Client = a2atest.Client{URL: testkit.Start(t, options).URL, Binding: a2atest.RPC}
	return g
}

// answer echoes, except as the prompt's first word directs.
func (g *gateway) answer(call *modeltest.Call) {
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
