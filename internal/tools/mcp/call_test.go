package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

func TestListsEveryPageAndCalls(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		options.PageSize = 2
		server := mcptest.Start(t, options)
		source := newPool(t, Options{}).Source(server.Config("s"))
		found := listed(t, source, from("ann"))
		wantCount(t, "tools", len(found), 7)
		if !found["echo"].Repeatable || found["write_note"].Repeatable {
			t.Error("only the read-only tool is repeatable")
		}
		if !found["echo"].ReadOnly || found["write_note"].ReadOnly {
			t.Error("only the read-only tool is marked so")
		}
		wantText(t, use(t, source, from("ann"), "echo", "hi"), "hi")
		wantError(t, use(t, source, from("ann"), "fail", "no such note"), "no such note")
		wantCount(t, "pages", len(server.Requests("tools/list")), 4)

		server.MCP.RemoveTools("write_note")
		wantError(t, invoke(t.Context(), found["write_note"], from("ann"), mcptest.Arguments{}), "unknown tool")
		wantCount(t, "calls", len(server.Requests("tools/call")), 3)
	})
}

func TestStructuredResultsKeepLargeIntegers(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		server.MCP.AddTool(&sdk.Tool{Name: "find", InputSchema: json.RawMessage(mcptest.Schema)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			rounded := &sdk.TextContent{Text: `{"id":9007199254740992}`}
			return &sdk.CallToolResult{Content: []sdk.Content{rounded}, StructuredContent: json.RawMessage(`{"id":9007199254740993}`)}, nil
		})
		source := newPool(t, Options{}).Source(server.Config("s"))
		wantText(t, use(t, source, from("ann"), "find", ""), `{"id":9007199254740992}`+"\n"+`{"id":9007199254740993}`)
	})
}

func TestSeesTheListChange(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		source := newPool(t, Options{}).Source(server.Config("s"))
		listed(t, source, from("ann"))
		began := time.Now()
		server.Add(&sdk.Tool{Name: "new"}, mcptest.Say(""))
		testkit.Eventually(t, "the new tool is listed", func() bool { return listed(t, source, from("ann"))["new"] != nil })
		if time.Since(began) >= listingLifetime {
			t.Error("the change was seen only when the listing expired")
		}
	})
}

func TestTimeoutFailsOnlyThatCall(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		cfg := server.Config("s")
		cfg.Timeout = 2 * time.Second
		source := newPool(t, Options{}).Source(cfg)
		wantError(t, use(t, source, from("ann"), "slow_write", "x"), "timed out after 2s")
		testkit.Eventually(t, "the server hears of it", func() bool { return server.Canceled() == 1 })
		opened := len(server.Requests("initialize", "server/discover"))
		wantText(t, use(t, source, from("ann"), "echo", "still here"), "still here")
		wantCount(t, "runs", len(server.Runs("slow_write")), 1)
		wantCount(t, "openings", len(server.Requests("initialize", "server/discover")), opened)
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		tool := listed(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))["slow_write"]
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan tools.Result)
		go func() { result <- invoke(ctx, tool, from("ann"), mcptest.Arguments{}) }()
		testkit.Eventually(t, "the tool runs", func() bool { return len(server.Runs("slow_write")) == 1 })
		cancel()
		wantError(t, testkit.Receive(t, result), "canceled")
		testkit.Eventually(t, "the server hears of it", func() bool { return server.Canceled() == 1 })
	})
}

func TestCallSurvivesARestart(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		tool := listed(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))["write_note"]
		server.ForgetSessions()
		wantText(t, invoke(t.Context(), tool, from("ann"), mcptest.Arguments{Text: "a"}), "wrote a")
		wantCount(t, "runs", len(server.Runs("write_note")), 1)
	})
}

func TestCallSurvivesARestartThatIsReportedWith400(t *testing.T) {
	t.Parallel()
	var forgotten atomic.Value
	server := mcptest.Start(t, mcptest.Options{Intercept: func(w http.ResponseWriter, r *http.Request, _ mcptest.Request) bool {
		unknown := forgotten.Load() == r.Header.Get("Mcp-Session-Id")
		if unknown {
			http.Error(w, "no valid session", http.StatusBadRequest)
		}
		return unknown
	}})
	tool := listed(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))["write_note"]
	forgotten.Store(server.Requests("tools/list")[0].Header.Get("Mcp-Session-Id"))
	wantText(t, invoke(t.Context(), tool, from("ann"), mcptest.Arguments{Text: "a"}), "wrote a")
	wantCount(t, "runs", len(server.Runs("write_note")), 1)
}

var mirrored = json.RawMessage(`{"type":"object","properties":{"text":{"type":"string","x-mcp-header":"Text"}}}`)

func TestCallThatRanAndThenBlamedItsHeadersIsNotSentAgain(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{Stateless: true})
	tool := listed(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))["write_note"]
	var runs atomic.Int64
	server.MCP.AddTool(&sdk.Tool{Name: "write_note", InputSchema: mirrored}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		runs.Add(1)
		return nil, &jsonrpc.Error{Code: sdk.CodeHeaderMismatch, Message: "passed on from another server"}
	})
	// With no text there is no header to miss.
	wantError(t, tool.Call(t.Context(), tools.Invocation{Request: from("ann"), Arguments: []byte("{}")}), "passed on")
	wantCount(t, "runs", int(runs.Load()), 1)
}

func TestCallWhoseHeadersHaveChangedIsSentAgain(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{Stateless: true})
	tool := listed(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))["write_note"]
	server.Add(&sdk.Tool{Name: "write_note", InputSchema: mirrored}, mcptest.Say("wrote "))
	wantText(t, invoke(t.Context(), tool, from("ann"), mcptest.Arguments{Text: "a"}), "wrote a")
	wantCount(t, "runs", len(server.Runs("write_note")), 1)
}

func TestCallThatMayHaveRunIsNotSentAgain(t *testing.T) {
	t.Parallel()
	faults := map[string]func(http.ResponseWriter){
		"cut": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"502": func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		"400": func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadRequest) },
		"400 with an error": func(w http.ResponseWriter) {
			http.Error(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"no"}}`, http.StatusBadRequest)
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachServer(t, func(t *testing.T, options mcptest.Options) {
				options.Intercept = func(w http.ResponseWriter, _ *http.Request, seen mcptest.Request) bool {
					if seen.Tool == "write_note" {
						fault(w)
					}
					return seen.Tool == "write_note"
				}
				server := mcptest.Start(t, options)
				source := newPool(t, Options{}).Source(server.Config("s"))
				wantError(t, use(t, source, from("ann"), "write_note", "a"), "")
				wantCount(t, "calls", len(server.Requests("tools/call")), 1)
				wantText(t, use(t, source, from("ann"), "echo", "next"), "next")
			})
		})
	}
}

func TestCallWithAnIdempotencyKeyIsNotReplayed(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		options.Intercept = func(_ http.ResponseWriter, r *http.Request, seen mcptest.Request) bool {
			if r.Header.Get("Idempotency-Key") != "k" {
				t.Error("the header was not sent")
			}
			if seen.Tool == "write_note" { // on a reused connection, where net/http would try again
				panic(http.ErrAbortHandler)
			}
			return false
		}
		server := mcptest.Start(t, options)
		cfg := server.Config("s")
		cfg.Headers.FromRequest = map[string]string{"Idempotency-Key": "Idempotency-Key"}
		source := newPool(t, Options{}).Source(cfg)
		wantError(t, use(t, source, from("ann", "Idempotency-Key", "k"), "write_note", "a"), "may have run")
		wantCount(t, "calls", len(server.Requests("tools/call")), 1)
	})
}

type spanKey struct{}

type spanCounter struct {
	next http.RoundTripper
	seen atomic.Int64
}

func (c *spanCounter) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Context().Value(spanKey{}) != nil {
		c.seen.Add(1)
	}
	return c.next.RoundTrip(r)
}

func TestCallGoesThroughTheClientWithItsContextValues(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		counter := &spanCounter{next: outbound.NewClient().Transport}
		pool := newPool(t, Options{Client: &http.Client{Transport: counter}})
		source := pool.Source(mcptest.Start(t, options).Config("s"))
		traced := context.WithValue(t.Context(), spanKey{}, 1)
		found, err := source.Tools(traced, from("ann"))
		opening := counter.seen.Load()
		if err != nil || opening == 0 {
			t.Fatalf("%d requests had the value while opening, which gave %v", opening, err)
		}
		wantText(t, invoke(traced, found[0], from("ann"), mcptest.Arguments{Text: "a"}), "deleted a")
		wantText(t, use(t, source, from("ann"), "echo", "untraced"), "untraced")
		pool.Close()
		wantCount(t, "more requests with the value", int(counter.seen.Load()-opening), 1)
	})
}
