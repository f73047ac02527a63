package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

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
	if failure := failureOf(t, newPool(t, Options{}).Source(server.Config("s"))); !strings.Contains(failure.Error(), "another origin") {
		t.Error(failure)
	}
	wantCount(t, "requests to the other origin", len(other.Requests()), 0)
}
