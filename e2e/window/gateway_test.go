// Package window_test runs long and costly tasks through the built binary: the model's window, the
// scratchpad, limits, fallback and usage.
package window_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

type object = map[string]any

type gateway struct{ a2atest.Gateway }

func start(t *testing.T, config string, args ...string) gateway {
	t.Helper()
	return startWith(t, map[string]string{"config.toml": config}, args...)
}

func startWith(t *testing.T, files map[string]string, args ...string) gateway {
	t.Helper()
	return gateway{a2atest.Start(t, testkit.Options{Files: files, Args: args})}
}

// onRedis starts a Redis, and returns the flags that select it followed by the others.
func onRedis(t *testing.T, args ...string) []string {
	return append([]string{"--session-store", "redis", "--session-store-url", redistest.Start(t).URL}, args...)
}

func tenantTOML(name string, lines ...string) string {
	return fmt.Sprintf("[tenants.%s]\napi_keys = [%q]\n%s\n", name, keyOf(name), strings.Join(lines, "\n"))
}

func keyOf(tenant string) string { return tenant + "-0123456789abcdef" }

func (g gateway) as(tenant string) gateway {
	g.Client = g.With("X-API-Key", keyOf(tenant))
	return g
}

// answer runs a turn that must complete.
func (g gateway) answer(t *testing.T, contextID, prompt string) string {
	t.Helper()
	task := g.Send(t, a2atest.TextIn(contextID, prompt))
	a2atest.WantState(t, task, a2a.TaskStateCompleted)
	return a2atest.ArtifactText(task, "final")
}

// chat sends texts that are the user's and the assistant's in turn, and returns the reply's body.
func (g gateway) chat(t *testing.T, stream bool, texts ...string) string {
	t.Helper()
	var messages []object
	for i, text := range texts {
		messages = append(messages, object{"role": [...]string{"user", "assistant"}[i%2], "content": text})
	}
	body := testkit.Must(json.Marshal(object{"model": "sre", "stream": stream, "messages": messages}))(t)
	_, reply := g.Fetch(t, http.MethodPost, "/v1/chat/completions", string(body))
	return reply
}

// tokensUsed is what the caller's tenant has been charged today.
func (g gateway) tokensUsed(t *testing.T) int {
	t.Helper()
	var usage struct {
		Tokens struct{ Used int } `json:"tokens_per_day"`
	}
	if _, body := g.Fetch(t, http.MethodGet, "/v1/usage", ""); json.Unmarshal([]byte(body), &usage) != nil {
		t.Fatalf("the usage is %s", body)
	}
	return usage.Tokens.Used
}

// serve returns the handler's origin.
func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { _ = server.Config.Close() })
	return server.URL
}

func serverTOML(t *testing.T, handler http.Handler) string {
	return fmt.Sprintf("\n[mcp.servers.logs]\ntransport = \"http_streamable\"\nurl = %q\n", serve(t, handler))
}

// textsTOML is a server with a tool for each name, which returns that text.
func textsTOML(t *testing.T, texts map[string]string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "logs", Version: "1.0.0"}, nil)
	for name, text := range texts {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: object{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
	return serverTOML(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}
