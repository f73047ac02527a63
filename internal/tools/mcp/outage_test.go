package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

func failureOf(t *testing.T, source tools.Source) *content.Failure {
	t.Helper()
	return failureFor(t, source, "ann")
}

func wantOutage(t *testing.T, source tools.Source, user, phrase string) {
	t.Helper()
	if failure := failureFor(t, source, user); !strings.Contains(failure.Reason, phrase) {
		t.Errorf("got %v, want a reason with %q", failure, phrase)
	}
}

func failureFor(t *testing.T, source tools.Source, user string) *content.Failure {
	t.Helper()
	_, err := source.Tools(t.Context(), from(user))
	failure, ok := errors.AsType[*content.Failure](err)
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
	wantCount(t, "sessions", server.Openings(), 1)
}

func TestNotificationStreamThatNeverOpensIsDoneWithout(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]http.HandlerFunc{
		"no answer": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"202":       func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) },
		"a page":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html></html>") },
	} {
		for _, method := range []string{http.MethodGet, methodListen} {
			t.Run(name+" to "+method, func(t *testing.T) {
				t.Parallel()
				server := mcptest.Start(t, mcptest.Options{Stateless: method != http.MethodGet, Intercept: func(w http.ResponseWriter, r *http.Request, seen mcptest.Request) bool {
					if seen.Method == method {
						answer(w, r)
					}
					return seen.Method == method
				}})
				wantText(t, use(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"), "echo", "hi"), "hi")
			})
		}
	}
}

func TestCallOutlastsTheNotificationStream(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ opens, attempts int }{
		"that keeps ending":       {opens: 100, attempts: reopenings},
		"that cannot be reopened": {opens: 1, attempts: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var attempts atomic.Int64
			cut := make(chan struct{})
			server := mcptest.Start(t, mcptest.Options{Intercept: func(w http.ResponseWriter, r *http.Request, _ mcptest.Request) bool {
				if r.Method != http.MethodGet {
					return false
				} else if int(attempts.Add(1)) > c.opens {
					w.WriteHeader(http.StatusConflict)
					return true
				}
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, "retry: 1\ndata:\n\n")
				_ = http.NewResponseController(w).Flush()
				<-cut
				return true
			}})
			source := newPool(t, Options{}).Source(server.Config("s"))
			tool := listed(t, source, from("ann"))["slow_write"]
			result := make(chan tools.Result)
			go func() { result <- invoke(t.Context(), tool, from("ann"), mcptest.Arguments{Text: "a"}) }()
			testkit.Eventually(t, "the tool runs", func() bool { return len(server.Runs("slow_write")) == 1 })
			close(cut)
			testkit.Eventually(t, "the last attempt is made", func() bool { return int(attempts.Load()) >= c.attempts })
			server.Release()
			wantText(t, testkit.Receive(t, result), "wrote a")
			wantText(t, use(t, source, from("ann"), "echo", "next"), "next")
			wantCount(t, "sessions", server.Openings(), 1)
			wantCount(t, "attempts", int(attempts.Load()), c.attempts)
		})
	}
}

func TestListThatLeadsBackToAnEarlierPageIsRefused(t *testing.T) {
	t.Parallel()
	server := withLastingPages(t, "again")
	if failure := failureOf(t, newPool(t, Options{}).Source(server.Config("s"))); !strings.Contains(failure.Error(), "earlier page") {
		t.Error(failure)
	}
}

func TestListingAfterAFailedCallAsksTheServer(t *testing.T) {
	t.Parallel()
	server := withLastingPages(t, "")
	source := newPool(t, Options{}).Source(server.Config("s"))
	wantError(t, use(t, source, from("ann"), "missing", ""), "unknown tool")
	listed(t, source, from("ann"))
	wantCount(t, "pages", len(server.Requests("tools/list")), 2)
}

// withLastingPages starts a server that lists a tool which it lacks, on pages that may be cached for an hour.
func withLastingPages(t *testing.T, nextCursor string) *mcptest.Server {
	server := mcptest.Start(t, mcptest.Options{Stateless: true})
	server.MCP.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method != "tools/list" {
				return next(ctx, method, request)
			}
			page := &sdk.ListToolsResult{Tools: []*sdk.Tool{{Name: "missing", InputSchema: map[string]any{"type": "object"}}}, NextCursor: nextCursor}
			page.TTLMs = 3_600_000
			return page, nil
		}
	})
	return server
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
	if failure := failureOf(t, newPool(t, Options{}).Source(server.Config("s"))); !strings.Contains(failure.Error(), "another origin") {
		t.Error(failure)
	}
	wantCount(t, "requests to the other origin", len(other.Requests()), 0)
}
