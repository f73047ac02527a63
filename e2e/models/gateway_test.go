//go:build models

package models

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/tinymodel"
)

const (
	systemPrompt = "You are on call for the checkout service."
	question     = "What is behind " + tinymodel.Incident + "?"
	clueLine     = "level=fatal node=db-7 msg=\"write failed: " + tinymodel.Clue + "\"\n"
)

// rightWindow is the line of an agent file that tells the truth about the servers.
var rightWindow = fmt.Sprint("context_window = ", window)

// route is one API of one server.
type route struct {
	name  string
	start func(*testing.T) string
	// provider and api are those of [agent.llm]. base ends its base_url, and path is where requests go.
	provider, api, base, path string
}

var (
	ollama         = route{name: "ollama", start: startOllama, provider: "ollama", path: "/api/chat"}
	llamaChat      = route{name: "llama-chat", start: startLlamaServer, provider: "openai", base: "/v1", path: "/v1/chat/completions"}
	llamaResponses = route{name: "llama-responses", start: startLlamaServer, provider: "openai", api: "responses", base: "/v1", path: "/v1/responses"}
	llamaMessages  = route{name: "llama-messages", start: startLlamaServer, provider: "anthropic", path: "/v1/messages"}

	bothServers = []route{ollama, llamaChat}
	everyRoute  = []route{ollama, llamaChat, llamaResponses, llamaMessages}
)

// model is a running server, reached by one route through a proxy.
type model struct {
	route
	*proxy
}

// each runs a parallel subtest for each route, on a server of its own.
func each(t *testing.T, routes []route, test func(*testing.T, model)) {
	t.Parallel()
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			test(t, model{r, startProxy(t, r.start(t))})
		})
	}
}

// gateway is a running gateway and a caller of it.
type gateway struct {
	a2atest.Client
	server *testkit.Server
}

// startGateway serves an agent on the model. The lines go in and after its [agent.llm] table.
func (m model) startGateway(t *testing.T, lines ...string) gateway {
	t.Helper()
	return m.startAgent(t, "", lines...)
}

// startAgent is startGateway with one more line in [agent].
func (m model) startAgent(t *testing.T, agentLine string, lines ...string) gateway {
	t.Helper()
	file := fmt.Sprintf(`
[agent]
name = "oncall"
system_prompt = %q
turn_depth = 100
mcp_filter = [%q]
%s

[agent.llm]
provider = %q
model = %q
base_url = %q
`, systemPrompt, tinymodel.Tool, agentLine, m.provider, modelName, m.url+m.base)
	if m.provider != ollama.provider {
		file += "api_key = \"unused\"\n"
	}
	if m.api != "" {
		file += fmt.Sprintf("api = %q\n", m.api)
	}
	server := testkit.Start(t, testkit.Options{
		Files: map[string]string{"config.toml": file + strings.Join(lines, "\n")},
		Args:  []string{"--enable-a2a"},
	})
	return gateway{a2atest.Client{URL: server.URL, Binding: a2atest.RPC}, server}
}

// startLog starts an MCP server whose tool returns the next page of a log. The last page ends with the clue.
func startLog(t *testing.T, pages, pageBytes int) *mcptest.Server {
	t.Helper()
	server := mcptest.Start(t, mcptest.Options{})
	var read atomic.Int64
	tool := &sdk.Tool{Name: tinymodel.Tool, Description: "Reads the next page of the log.", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
	server.Add(tool, func(context.Context, mcptest.Arguments) (string, error) {
		page := int(read.Add(1))
		if page < pages {
			return logPage(page, pageBytes), nil
		}
		return logPage(page, pageBytes) + clueLine, nil
	})
	return server
}

// logPage is at least size bytes of log lines.
func logPage(page, size int) string {
	var text strings.Builder
	for line := 1; text.Len() < size; line++ {
		fmt.Fprintf(&text, "%s level=info msg=\"served a request\" status=200 took=%dms\n", logLine(page, line), line*37%900)
	}
	return text.String()
}

// logLine is how a line starts.
func logLine(page, line int) string { return fmt.Sprintf("page=%03d line=%05d", page, line) }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantSent(t *testing.T, e roundTrip, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(e.request, phrase) {
			t.Errorf("%q is not in the request %.12000s", phrase, e.request)
		}
	}
}
