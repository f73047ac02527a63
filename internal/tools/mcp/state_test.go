package mcp

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

const lostState = "The tool did not run. The session"

func startStateful(t *testing.T, options mcptest.Options) *mcptest.Server {
	server := mcptest.Start(t, options)
	server.AddStateful()
	return server
}

// onEachStateful runs a test against each kind of server that has sessions.
func onEachStateful(t *testing.T, test func(t *testing.T, cfg config.MCPServer)) {
	t.Helper()
	for name, cfg := range map[string]config.MCPServer{
		"streamable": startStateful(t, mcptest.Options{}).Config("s"),
		"sse":        startStateful(t, mcptest.Options{Transport: config.TransportSSE}).Config("s"),
		"stdio":      stdioConfig(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cfg)
		})
	}
}

// inStaging starts a turn whose session has selected staging.
func inStaging(t *testing.T, source tools.Source) *turn {
	t.Helper()
	ann := startTurn(t, source, from("ann"))
	wantText(t, ann.call("use", "staging"), "using staging")
	return ann
}

func awaitSessions(t *testing.T, pool *Pool, want int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprintf("the pool has %d sessions", want), func() bool {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.sessions) == want
	})
}

func TestTurnKeepsItsSessionWhileOthersComeAndGo(t *testing.T) {
	t.Parallel()
	onEachStateful(t, func(t *testing.T, cfg config.MCPServer) {
		pool := newPool(t, Options{MaxSessions: 2, IdleTimeout: brief})
		source := pool.Source(cfg)
		ann := inStaging(t, source)
		for i := range 3 {
			other := startTurn(t, source, from(fmt.Sprint("user", i)))
			wantText(t, other.call("wipe", ""), "wiped production")
			other.end(tools.ErrTaskOver)
			awaitSessions(t, pool, 1)
		}
		wantText(t, ann.call("wipe", ""), "wiped staging")
		ann.end(tools.ErrTaskOver)
		awaitSessions(t, pool, 0)
	})
}

func TestSessionOutlastsAReloadThatLeavesItsServerAlone(t *testing.T) {
	t.Parallel()
	onEachStateful(t, func(t *testing.T, cfg config.MCPServer) {
		pool := newPool(t, Options{})
		ann := inStaging(t, pool.Source(cfg))
		ann.end(task.ErrAbandoned)
		cfg.Description = "reworded"
		wantText(t, ann.carryOn(pool.Source(cfg)).call("wipe", ""), "wiped staging")
		awaitSessions(t, pool, 1)

		cfg.Agent = "another"
		wantText(t, use(t, pool.Source(cfg), from("ann"), "wipe", ""), "wiped production")
	})
}

func TestSessionIsResumedOnAnotherReplica(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]mcptest.Options{"events": {}, "json": {JSON: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startStateful(t, options)
			first, second := newPool(t, Options{}), newPool(t, Options{})
			ann := inStaging(t, first.Source(server.Config("s")))
			ann.end(task.ErrAbandoned)
			first.Close()

			moved := ann.carryOn(second.Source(server.Config("s")))
			for range 2 {
				wantText(t, moved.call("wipe", ""), "wiped staging")
			}
			if version := server.Requests("tools/call")[2].Header.Get("Mcp-Protocol-Version"); version != lastWithHandshake {
				t.Errorf("the resumed call has the version %q", version)
			}
			server.ForgetSessions()
			wantError(t, moved.call("wipe", ""), lostState)
			wantCount(t, "runs", len(server.Runs("wipe")), 2)
		})
	}
}

func TestIdleSessionIsDeletedOnlyWhenItsTasksAreOver(t *testing.T) {
	t.Parallel()
	for cause, deletes := range map[error]int{tools.ErrTaskOver: 1, task.ErrAbandoned: 0} {
		server := startStateful(t, mcptest.Options{})
		pool := newPool(t, Options{IdleTimeout: brief})
		inStaging(t, pool.Source(server.Config("s"))).end(cause)
		awaitSessions(t, pool, 0)
		pool.Close()
		wantCount(t, "deletions after "+cause.Error(), len(server.Requests(http.MethodDelete)), deletes)
	}
}

func TestCallIsRefusedOnceWhenItsStateIsGone(t *testing.T) {
	t.Parallel()
	wantOneRefusal := func(t *testing.T, ann *turn) {
		t.Helper()
		planned := *ann
		wantError(t, ann.call("wipe", ""), lostState)
		wantText(t, ann.call("use", "staging"), "using staging")
		wantError(t, planned.call("wipe", ""), lostState) // it was asked for before the model heard
		wantText(t, ann.call("wipe", ""), "wiped staging")
	}
	for _, transport := range []string{config.TransportStreamable, config.TransportSSE} {
		t.Run(transport+" restarts", func(t *testing.T) {
			server := startStateful(t, mcptest.Options{Transport: transport})
			ann := inStaging(t, newPool(t, Options{}).Source(server.Config("s")))
			server.ForgetSessions()
			wantOneRefusal(t, ann)
			wantCount(t, "runs", len(server.Runs("wipe")), 1)
		})
	}
	t.Run("a child dies", func(t *testing.T) {
		pool := newPool(t, Options{})
		ann := inStaging(t, pool.Source(stdioConfig()))
		signalChild(t, ann.call("pid", "").Text, syscall.SIGKILL)
		awaitSessions(t, pool, 0)
		wantOneRefusal(t, ann)
	})
	t.Run("a child stays behind", func(t *testing.T) {
		ann := inStaging(t, newPool(t, Options{}).Source(stdioConfig()))
		wantOneRefusal(t, ann.carryOn(newPool(t, Options{}).Source(stdioConfig())))
	})
	t.Run("the address changes", func(t *testing.T) {
		pool, old, other := newPool(t, Options{}), startStateful(t, mcptest.Options{}), startStateful(t, mcptest.Options{})
		wantOneRefusal(t, inStaging(t, pool.Source(old.Config("s"))).carryOn(pool.Source(other.Config("s"))))
		wantCount(t, "calls to the other server", len(other.Requests("tools/call")), 2)
	})
}

func signalChild(t *testing.T, pid string, signal syscall.Signal) {
	t.Helper()
	number, err := strconv.Atoi(pid)
	if err == nil {
		err = syscall.Kill(number, signal)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestServerWithoutSessionsCausesNoRefusal(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]mcptest.Options{
		"newest protocol": {Stateless: true},
		"older protocol": {Stateless: true, Intercept: func(w http.ResponseWriter, _ *http.Request, seen mcptest.Request) bool {
			if seen.Method == methodDiscover {
				w.WriteHeader(http.StatusBadRequest)
			}
			return seen.Method == methodDiscover
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := mcptest.Start(t, options)
			source := newPool(t, Options{MaxSessions: 1}).Source(server.Config("s"))
			ann := startTurn(t, source, from("ann"))
			wantText(t, ann.call("echo", "one"), "one")
			wantText(t, use(t, source, from("bob"), "echo", "takes the only place"), "takes the only place")
			server.ForgetSessions()
			wantText(t, ann.call("echo", "two"), "two")
			wantText(t, ann.carryOn(newPool(t, Options{}).Source(server.Config("s"))).call("echo", "three"), "three")
		})
	}
}

func TestSessionThatReplacesOneLostBeforeTheFirstCallIsHeld(t *testing.T) {
	t.Parallel()
	server := startStateful(t, mcptest.Options{Transport: config.TransportSSE})
	source := newPool(t, Options{MaxSessions: 1}).Source(server.Config("s"))
	ann := startTurn(t, source, from("ann"))
	server.ForgetSessions()
	wantText(t, ann.call("use", "staging"), "using staging")
	wantOutage(t, source, "bob", poolBusy)
	wantText(t, ann.call("wipe", ""), "wiped staging")
}

func TestRefusedCallLeavesTheSessionAlone(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{config.TransportStreamable, config.TransportSSE} {
		var status atomic.Int64
		server := startStateful(t, mcptest.Options{Transport: transport, Intercept: func(w http.ResponseWriter, _ *http.Request, seen mcptest.Request) bool {
			if seen.Tool == "echo" {
				w.WriteHeader(int(status.Load()))
			}
			return seen.Tool == "echo"
		}})
		ann := inStaging(t, newPool(t, Options{}).Source(server.Config("s")))
		for _, refusal := range []int64{400, 401, 403, 413, 429, 500} {
			status.Store(refusal)
			wantError(t, ann.call("echo", ""), fmt.Sprint("HTTP ", refusal))
		}
		wantText(t, ann.call("wipe", ""), "wiped staging")
	}
}

func TestUnreachableServerHasNotLostTheState(t *testing.T) {
	t.Parallel()
	server := startStateful(t, mcptest.Options{})
	pool := newPool(t, Options{})
	ann := inStaging(t, pool.Source(server.Config("s")))
	before := ann.session
	server.Stop()
	testkit.Eventually(t, "the connection is refused", func() bool {
		return ann.call("wipe", "").Text == `The tool server "s" is unavailable. The tool did not run.`
	})
	if ann.session != before {
		t.Errorf("the session went from %q to %q", before, ann.session)
	}
}

func TestBusyChildIsNotEndedUnderAnotherTurn(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{})
	source := pool.Source(stdioConfig())
	ann := inStaging(t, source)
	child := ann.call("pid", "").Text
	signalChild(t, child, syscall.SIGSTOP)
	testkit.Eventually(t, "the child stops", func() bool { return mcptest.ProcessState(child) == "T" })

	pool.mu.Lock()
	pool.patience = 100 * time.Millisecond
	for _, session := range pool.sessions {
		session.changes.Add(1)
	}
	pool.mu.Unlock()
	wantOutage(t, source, "ann", "did not answer in time")
	signalChild(t, child, syscall.SIGCONT)
	wantText(t, ann.call("wipe", ""), "wiped staging")
}

func TestFirstCallsSideBySideShareASessionOrAreRefused(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{config.TransportStreamable, config.TransportSSE} {
		server := startStateful(t, mcptest.Options{Transport: transport})
		ann := startTurn(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))
		for range 2 { // at the task's start, and again after a loss
			beside := *ann
			wantText(t, ann.call("use", "staging"), "using staging")
			server.ForgetSessions()
			wantError(t, beside.call("wipe", ""), lostState)
			ann.session = beside.session
		}
		wantCount(t, "runs", len(server.Runs("wipe")), 0)
		wantText(t, ann.call("use", "staging"), "using staging")
		wantText(t, ann.call("wipe", ""), "wiped staging")
	}
}

func TestFirstCallsSideBySideAllLeaveASessionThatWasLostBeforeThem(t *testing.T) {
	t.Parallel()
	server := startStateful(t, mcptest.Options{})
	ann := startTurn(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))
	server.ForgetSessions()
	var calls sync.WaitGroup
	for range 8 {
		beside := *ann
		calls.Go(func() { wantText(t, beside.call("use", "staging"), "using staging") })
	}
	calls.Wait()
	wantCount(t, "openings", server.Openings(), 2)
}
