// Package telemetry_test checks the metrics, traces and logs of the built binary.
package telemetry_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const serveStdio = "serve-stdio"

// TestMain lets the test binary be a stdio MCP server, whose tool "parent" returns the traceparent in _meta.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, serveStdio) {
		os.Exit(m.Run())
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "stdio", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "parent"}, func(_ context.Context, call *sdk.CallToolRequest, _ map[string]any) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(call.Params.Meta["traceparent"])}}}, nil, nil
	})
	_ = server.Run(context.Background(), &sdk.StdioTransport{}) // it ends with its input
}

type gateway struct {
	*testkit.Server
	client a2atest.Client
}

func start(t *testing.T, options testkit.Options) *gateway {
	t.Helper()
	options.Args = append([]string{"--enable-grpc"}, options.Args...)
	g := a2atest.Start(t, options)
	return &gateway{g.Server, g.Client}
}

func startDemo(t *testing.T, env []string, args ...string) *gateway {
	t.Helper()
	return start(t, testkit.Options{Args: append([]string{"--provider", "demo"}, args...), Env: env})
}

var metricsURL = regexp.MustCompile(`metrics.*?(http://[^\s"]+)/metrics`)

// operator is a client of the listener that --metrics-addr asks for.
func (g *gateway) operator(t *testing.T) a2atest.Client {
	t.Helper()
	return a2atest.Client{URL: g.AwaitLog(t, metricsURL)[1]}
}

const providerSecret = "secret provider detail"

// startModel serves a model that acts on the prompt's first word: "use a b" calls the tools a and b and
// then says their results; "fail" is refused; "hold" says "one " and goes silent. Anything else is echoed.
func startModel(t *testing.T) *modeltest.Server {
	t.Helper()
	return modeltest.Start(t, func(call *modeltest.Call) {
		switch words := strings.Fields(call.Prompt()); {
		case len(call.ToolResults()) > 0:
			call.Text(strings.Join(call.ToolResults(), "|"))
		case words[0] == "use":
			for _, tool := range words[1:] {
				call.ToolCall("call_"+tool, tool, `{"text":"tool-words","request":"peer-words"}`)
			}
		case words[0] == "fail":
			call.Fail(http.StatusBadRequest, providerSecret)
		case words[0] == "hold":
			call.Text("one ")
			call.Wait(nil)
		default:
			modeltest.Echo(call)
		}
	})
}

// team is an agent "helper" with an MCP server "notes", and a peer gateway as two tools.
type team struct {
	*gateway
	model *modeltest.Server
	tools *mcptest.Server
}

func startTeam(t *testing.T, peer *gateway, tools mcptest.Options, options testkit.Options) *team {
	t.Helper()
	s := &team{model: startModel(t), tools: mcptest.Start(t, tools)}
	options.Files = map[string]string{
		"agents/helper.toml": s.model.AgentTOML("helper") + s.tools.TOML("notes") +
			fmt.Sprintf("[mcp.servers.local]\ntransport = \"stdio\"\ncmd = [%q, %q]\n", os.Args[0], serveStdio) +
			fmt.Sprintf("[external_agents]\nask = %q\nask_grpc = { url = %q, protocol = \"grpc\" }\n", peer.URL+"/a2a/v1/rpc", peer.URL),
		"agents/front.toml": fmt.Sprintf("[agent]\nname = \"front\"\n[agent.remote]\nurl = %q\n", peer.URL+"/a2a/v1/rpc"),
	}
	options.Args = append(options.Args, "--config", "agents", "--default-agent", "helper")
	s.gateway = start(t, options)
	return s
}

func demoAgent(name, line string) string {
	return fmt.Sprintf("[agent]\nname = %q\n%s\n[agent.llm]\nprovider = \"demo\"\n", name, line)
}

func wantAbsent(t *testing.T, where, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("%q is in %s: %s", word, where, text[max(0, at-100):min(len(text), at+100)])
		}
	}
}
