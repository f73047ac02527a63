package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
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
		wantText(t, use(t, source, from("ann"), "echo", "hi"), "hi")
		wantError(t, use(t, source, from("ann"), "fail", "no such note"), "no such note")
		wantCount(t, "pages", len(server.Requests("tools/list")), 4)

		server.MCP.RemoveTools("write_note")
		wantError(t, invoke(t.Context(), found["write_note"], from("ann"), mcptest.Arguments{}), "unknown tool")
		wantCount(t, "calls", len(server.Requests("tools/call")), 3)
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

func TestReplyOverTheLimitFailsOnlyThatCall(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, cfg config.MCPServer) {
		source := newPool(t, Options{MaxReplyBytes: 20_000}).Source(cfg)
		large := listed(t, source, from("ann"))["large"]
		wantText(t, invoke(t.Context(), large, from("ann"), mcptest.Arguments{Text: "x", Times: 15_000}), strings.Repeat("x", 15_000))
		wantError(t, invoke(t.Context(), large, from("ann"), mcptest.Arguments{Text: "x", Times: 50_000}), "limit of 20000 bytes")
		wantText(t, use(t, source, from("ann"), "echo", "next"), "next")
	}
	onEachServer(t, func(t *testing.T, options mcptest.Options) { test(t, mcptest.Start(t, options).Config("s")) })
	t.Run("stdio", func(t *testing.T) { test(t, stdioConfig()) })
}

func failureOf(t *testing.T, source tools.Source) *agent.Failure {
	t.Helper()
	_, err := source.Tools(t.Context(), from("ann"))
	failure, ok := errors.AsType[*agent.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a Failure", err)
	}
	return failure
}

func TestListOverTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{PageSize: 1})
	for i := range 10 {
		server.Add(&sdk.Tool{Name: fmt.Sprint("t", i), Description: strings.Repeat("x", 1000)}, mcptest.Say(""))
	}
	if failure := failureOf(t, newPool(t, Options{MaxReplyBytes: 5000}).Source(server.Config("s"))); !strings.Contains(failure.Error(), "limit of 5000") {
		t.Error(failure)
	}
}

func TestServerThatGoesDownIsNoticedAndNoSecretShows(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		cfg := server.Config("files")
		cfg.URL += "?key=hunter2"
		source := newPool(t, Options{}).Source(cfg)
		listed(t, source, from("ann"))
		server.Stop()
		testkit.Eventually(t, "the listing fails", func() bool {
			_, err := source.Tools(t.Context(), from("ann"))
			return err != nil
		})
		if failure := failureOf(t, source); failure.Reason != `The tool server "files" is unavailable.` || strings.Contains(failure.Error(), "hunter2") {
			t.Error(failure)
		}
	})
}

func TestQuotedCredentialIsRedacted(t *testing.T) {
	t.Parallel()
	cfg := mcptest.Start(t, mcptest.Options{Intercept: func(w http.ResponseWriter, r *http.Request, _ mcptest.Request) bool {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"refused %s"}}`, r.Header.Get("Authorization"))
		return true
	}}).Config("s")
	cfg.Headers.Static = map[string]string{"Authorization": "Bearer top-secret-token"}
	if text := failureOf(t, newPool(t, Options{}).Source(cfg)).Error(); strings.Contains(text, "top-secret") || !strings.Contains(text, "refused") {
		t.Error(text)
	}
}

func TestHungServerIsWaitedForOnceAndUsedWhenItAnswers(t *testing.T) {
	t.Parallel()
	awake := make(chan struct{})
	server := mcptest.Start(t, mcptest.Options{Intercept: func(http.ResponseWriter, *http.Request, mcptest.Request) bool {
		<-awake
		return false
	}})
	pool := newPool(t, Options{})
	pool.patience = brief
	source := pool.Source(server.Config("s"))
	for range 3 {
		if failure := failureOf(t, source); !strings.Contains(failure.Reason, "did not answer in time") {
			t.Error(failure)
		}
	}
	close(awake)
	testkit.Eventually(t, "the tools are listed", func() bool {
		_, err := source.Tools(t.Context(), from("ann"))
		return err == nil
	})
	wantCount(t, "sessions", server.Sessions(), 1)
}

func TestNotificationStreamThatNeverOpensIsDoneWithout(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{Intercept: func(_ http.ResponseWriter, r *http.Request, _ mcptest.Request) bool {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
		}
		return r.Method == http.MethodGet
	}})
	wantText(t, use(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"), "echo", "hi"), "hi")
}

func TestHeadersNeverGoToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := mcptest.Start(t, mcptest.Options{})
	server := mcptest.Start(t, mcptest.Options{Transport: config.TransportSSE, Intercept: func(w http.ResponseWriter, r *http.Request, _ mcptest.Request) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return true
	}})
	failureOf(t, newPool(t, Options{}).Source(server.Config("s")))
	wantCount(t, "requests to the other origin", len(other.Requests()), 0)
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
		source := newPool(t, Options{Client: &http.Client{Transport: counter}}).Source(mcptest.Start(t, options).Config("s"))
		echo := listed(t, source, from("ann"))["echo"]
		wantText(t, invoke(context.WithValue(t.Context(), spanKey{}, 1), echo, from("ann"), mcptest.Arguments{Text: "hi"}), "hi")
		wantCount(t, "requests with the value", int(counter.seen.Load()), 1)
	})
}
