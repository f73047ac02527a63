package mcp

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

func TestWarmSessionOpensNothing(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		source := newPool(t, Options{}).Source(server.Config("s"))
		wantText(t, use(t, source, from("ann"), "echo", "x"), "x")
		requests, connections := len(server.Requests()), server.Connections()
		const turns = 100
		for range turns {
			wantText(t, use(t, source, from("ann"), "echo", "x"), "x")
		}
		wantCount(t, "more requests", len(server.Requests())-requests, turns)
		// With no model call between them, a call can start before the last one's stream has ended.
		if opened := server.Connections() - connections; opened > turns/10 {
			t.Errorf("%d warm calls opened %d connections", turns, opened)
		}
	})
}

func TestWhoSharesASession(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name         string
		shared       bool
		user, header string
		sessions     int
	}{
		{name: "same caller", user: "ann", header: "X-Unmapped", sessions: 1},
		{name: "another request id", user: "ann", header: "X-Request-Id", sessions: 1},
		{name: "another credential", user: "ann", header: "Authorization", sessions: 2},
		{name: "another caller", user: "bob", header: "X-Unmapped", sessions: 2},
		{name: "another caller, shared", shared: true, user: "bob", header: "X-Unmapped", sessions: 1},
		{name: "another credential, shared", shared: true, user: "bob", header: "Authorization", sessions: 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			server := mcptest.Start(t, mcptest.Options{})
			cfg := server.Config("s")
			cfg.Shared = c.shared
			cfg.Headers.FromRequest = map[string]string{"Authorization": "Authorization", "X-Request-Id": "X-Request-Id"}
			source := newPool(t, Options{}).Source(cfg)
			first, second := listed(t, source, from("ann", c.header, "1")), listed(t, source, from(c.user, c.header, "2"))
			wantCount(t, "sessions", server.Openings(), c.sessions)
			wantCount(t, "listings", len(server.Requests("tools/list")), c.sessions)
			if first["echo"] != second["echo"] {
				t.Error("equal listings are held twice")
			}
		})
	}
}

func TestEveryCallCarriesItsOwnHeaders(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		cfg := server.Config("s")
		cfg.Headers.Static = map[string]string{"X-Static": "yes"}
		cfg.Headers.FromRequest = map[string]string{"Authorization": "X-Token", "X-Request-Id": "X-Request-Id"}
		pool := newPool(t, Options{})
		source := pool.Source(cfg)
		var calls sync.WaitGroup
		for i := range 40 {
			token, id := fmt.Sprint("token", i%2), fmt.Sprint(i)
			calls.Go(func() {
				wantText(t, use(t, source, from("ann", "X-Token", token, "X-Request-Id", id), "echo", token+"/"+id), token+"/"+id)
			})
		}
		calls.Wait()
		pool.Close()
		for _, r := range server.Requests() {
			sent := r.Header.Get("Authorization") + "/" + r.Header.Get("X-Request-Id")
			if r.Header.Get("X-Static") != "yes" || r.Header.Get("X-Token") != "" || !strings.HasPrefix(sent, "token") ||
				r.Method == "tools/call" && !strings.Contains(r.Arguments, `"`+sent+`"`) ||
				r.Method == http.MethodDelete && r.Header.Get("X-Request-Id") != "" {
				t.Errorf("wrong headers on %+v", r)
			}
		}
	})
}

func TestFullPoolDropsTheLongestIdleSession(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{})
	pool := newPool(t, Options{MaxSessions: 2})
	source := pool.Source(server.Config("s"))
	for _, user := range []string{"ann", "bob", "ann", "cat", "ann"} {
		startTurn(t, source, from(user)).end(tools.ErrTaskOver)
		awaitNoHolds(t, pool)
	}
	wantCount(t, "openings", server.Openings(), 3)
	testkit.Eventually(t, "one session is closed", func() bool { return server.Sessions() == 2 })
}

func TestBusyPoolRefusesAndHarmsNoCall(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{})
	pool := newPool(t, Options{MaxSessions: 1})
	source := pool.Source(server.Config("s"))
	bob := startTurn(t, source, from("bob"))
	slow := bob.tools["slow_write"]
	result := make(chan tools.Result)
	go func() { result <- invoke(t.Context(), slow, from("bob"), mcptest.Arguments{Text: "a"}) }()
	testkit.Eventually(t, "the tool runs", func() bool { return len(server.Runs("slow_write")) == 1 })
	if failure := failureOf(t, source); !strings.Contains(failure.Reason, poolBusy) {
		t.Error(failure)
	}
	server.Release()
	wantText(t, testkit.Receive(t, result), "wrote a")
	bob.end(tools.ErrTaskOver)
	awaitNoHolds(t, pool)
	wantText(t, use(t, source, from("ann"), "echo", "hi"), "hi")
}

func TestIdleSessionClosesAndItsToolsStillWork(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{})
	ann := startTurn(t, newPool(t, Options{IdleTimeout: brief}).Source(server.Config("s")), from("ann"))
	ann.end(tools.ErrTaskOver)
	testkit.Eventually(t, "the session is closed", func() bool { return server.Sessions() == 0 })
	wantText(t, ann.call("echo", "hi"), "hi")
}

func TestClosedPoolOpensNothing(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{})
	pool := newPool(t, Options{})
	source := pool.Source(server.Config("s"))
	pool.Close()
	if failure := failureOf(t, source); !strings.Contains(failure.Error(), "closed") {
		t.Error(failure)
	}
	wantCount(t, "requests", len(server.Requests()), 0)
}
