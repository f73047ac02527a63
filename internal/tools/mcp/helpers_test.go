package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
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
	if script := os.Getenv("SCRIPTED"); script != "" {
		serveScripted(script)
		return
	}
	server := mcptest.NewTools(0)
	server.AddStateful()
	addTestTools(server)
	addWork(server, "pid", func() string { return fmt.Sprint(os.Getpid()) })
	addWork(server, "env", func() string { return strings.Join(os.Environ(), "\n") })
	addWork(server, "crash", func() string { os.Exit(3); return "" })
	server.Add(&sdk.Tool{Name: "die_saying"}, func(_ context.Context, a mcptest.Arguments) (string, error) {
		fmt.Fprint(os.Stderr, os.ExpandEnv(a.Text))
		os.Exit(a.Times)
		return "", nil
	})
	addWork(server, "spawn", func() string {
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

func addWork(server *mcptest.Tools, name string, work func() string) {
	server.Add(&sdk.Tool{Name: name}, func(context.Context, mcptest.Arguments) (string, error) { return work(), nil })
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

// onEachTransport runs a test against each kind of HTTP server and a child, which all have the same tools.
func onEachTransport(t *testing.T, test func(t *testing.T, cfg config.MCPServer)) {
	t.Helper()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		addTestTools(server.Tools)
		test(t, server.Config("s"))
	})
	t.Run("stdio", func(t *testing.T) {
		t.Parallel()
		test(t, stdioConfig())
	})
}

// addTestTools adds "twice", which is "large" with its text as structuredContent too, and "held", which
// runs until "let_go" is called. "holding" says whether it has started.
func addTestTools(server *mcptest.Tools) {
	var holding atomic.Bool
	letGo := make(chan struct{})
	addWork(server, "held", func() string { holding.Store(true); <-letGo; return "done" })
	addWork(server, "holding", func() string { return fmt.Sprint(holding.Load()) })
	addWork(server, "let_go", func() string { close(letGo); return "" })
	sdk.AddTool(server.MCP, &sdk.Tool{Name: "twice", InputSchema: json.RawMessage(mcptest.Schema)},
		func(_ context.Context, _ *sdk.CallToolRequest, a mcptest.Arguments) (*sdk.CallToolResult, any, error) {
			text := strings.Repeat(a.Text, a.Times)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: map[string]any{"content": text}}, nil, nil
		})
}

func newPool(t *testing.T, options Options) *Pool {
	t.Helper()
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	pool := NewPool(options)
	pool.patience, pool.discoverPatience = testkit.Patience, testkit.Patience
	pool.placePatience = 0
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

// turn uses a source as the tool loop does.
type turn struct {
	t       *testing.T
	request *task.Request
	tools   map[string]*tools.Tool
	end     context.CancelCauseFunc
	// session is what the loop stores with the task.
	session string
}

func startTurn(t *testing.T, source tools.Source, request *task.Request) *turn {
	t.Helper()
	ctx, end := context.WithCancelCause(t.Context())
	u := &turn{t: t, request: request, tools: map[string]*tools.Tool{}, end: end}
	found, err := source.Tools(ctx, request)
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range found {
		u.tools[tool.Name] = tool
	}
	return u
}

func (u *turn) call(name, text string) tools.Result {
	encoded, _ := json.Marshal(mcptest.Arguments{Text: text})
	result := u.tools[name].Call(u.t.Context(), tools.Invocation{Request: u.request, Arguments: encoded, Session: u.session})
	u.session = cmp.Or(result.Session, u.session)
	return result
}

// carryOn starts the task's next turn on a source.
func (u *turn) carryOn(source tools.Source) *turn {
	u.t.Helper()
	next := startTurn(u.t, source, u.request)
	next.session = u.session
	return next
}

func awaitNoHolds(t *testing.T, pool *Pool) {
	t.Helper()
	testkit.Eventually(t, "no turn holds a session", func() bool {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.holds) == 0
	})
}

// listed starts a turn that lasts as long as the test.
func listed(t *testing.T, source tools.Source, request *task.Request) map[string]*tools.Tool {
	t.Helper()
	return startTurn(t, source, request).tools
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
		t.Errorf("got %+.300v (%d bytes), want the text %.300q (%d bytes)", result, len(result.Text), text, len(text))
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

const poolBusy = "all the MCP sessions that this tenant may have are busy"
