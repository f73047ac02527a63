package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

const serveStdio = "serve-stdio"

// TestMain lets the test binary be its own stdio server.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, serveStdio) {
		m.Run()
		return
	}
	server := mcptest.NewTools(0)
	add := func(name string, work func() string) {
		server.Add(&sdk.Tool{Name: name}, func(context.Context, mcptest.Arguments) (string, error) { return work(), nil })
	}
	add("pid", func() string { return fmt.Sprint(os.Getpid()) })
	add("env", func() string { return strings.Join(os.Environ(), "\n") })
	add("crash", func() string { os.Exit(3); return "" })
	add("spawn", func() string {
		helper := exec.Command("sleep", "120")
		if err := helper.Start(); err != nil {
			return err.Error()
		}
		return fmt.Sprint(helper.Process.Pid)
	})
	server.MCP.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			switch method {
			case os.Getenv("EXIT_ON"):
				os.Exit(1)
			case os.Getenv("REFUSE"):
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "unknown method"}
			}
			return next(ctx, method, request)
		}
	})
	_ = server.MCP.Run(context.Background(), &sdk.StdioTransport{})
}

func stdioConfig() config.MCPServer {
	return config.MCPServer{
		Name: "local", Transport: config.TransportStdio, Command: []string{os.Args[0], serveStdio},
		Env: map[string]string{"GORACE": "atexit_sleep_ms=0"},
	}
}

// httpServers are the kinds of server that the SDK can be.
var httpServers = map[string]mcptest.Options{
	"streamable": {},
	"json":       {JSON: true},
	"stateless":  {Stateless: true},
	"sse":        {Transport: config.TransportSSE},
}

func onEachServer(t *testing.T, test func(t *testing.T, options mcptest.Options)) {
	t.Helper()
	for name, options := range httpServers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, options)
		})
	}
}

func newPool(t *testing.T, options Options) *Pool {
	t.Helper()
	options.Logger = slog.New(slog.DiscardHandler)
	pool := NewPool(options)
	pool.patience = testkit.Patience
	t.Cleanup(pool.Close)
	return pool
}

// from is a request by a user, with header names and values in turn.
func from(user string, header ...string) *task.Request {
	request := &task.Request{Key: task.Key{Caller: task.Caller{Tenant: "t", User: user}}, Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return request
}

func listed(t *testing.T, source tools.Source, request *task.Request) map[string]*tools.Tool {
	t.Helper()
	found, err := source.Tools(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]*tools.Tool{}
	for _, tool := range found {
		byName[tool.Name] = tool
	}
	return byName
}

func invoke(ctx context.Context, tool *tools.Tool, request *task.Request, arguments mcptest.Arguments) tools.Result {
	encoded, _ := json.Marshal(arguments)
	return tool.Call(ctx, tools.Invocation{Request: request, ID: "1", Arguments: encoded})
}

// use lists the tools and calls one, as a turn does.
func use(t *testing.T, source tools.Source, request *task.Request, name, text string) tools.Result {
	t.Helper()
	return invoke(t.Context(), listed(t, source, request)[name], request, mcptest.Arguments{Text: text})
}

func wantText(t *testing.T, result tools.Result, text string) {
	t.Helper()
	if result.IsError || result.Text != text {
		t.Errorf("got %+v, want the text %q", result, text)
	}
}

func wantError(t *testing.T, result tools.Result, phrase string) {
	t.Helper()
	if !result.IsError || !strings.Contains(result.Text, phrase) {
		t.Errorf("got %.300v, want an error with %q", result, phrase)
	}
}

func wantCount(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("got %d %s, want %d", got, what, want)
	}
}

const brief = 50 * time.Millisecond
