package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

func of(tenant string, user int) *task.Request {
	request := from(fmt.Sprint(user), "X-Token", fmt.Sprint(tenant, user))
	request.Tenant = tenant
	return request
}

func severalTenants() bool { return true }

// occupy starts turns that set up state, until the pool refuses one.
func occupy(t *testing.T, source tools.Source, tenant string) (turns []*turn) {
	t.Helper()
	for {
		request := of(tenant, len(turns))
		probe, end := context.WithCancel(t.Context())
		_, err := source.Tools(probe, request)
		end()
		if err != nil {
			return turns
		}
		started := startTurn(t, source, request)
		wantText(t, started.call("use", tenant), "using "+tenant)
		turns = append(turns, started)
	}
}

func TestRunningTurnsLeaveSessionsForOtherTenants(t *testing.T) {
	t.Parallel()
	byHeader := startStateful(t, mcptest.Options{Transport: config.TransportSSE}).Config("s")
	byHeader.Shared, byHeader.Headers.FromRequest = true, map[string]string{"Authorization": "X-Token"}
	for name, cfg := range map[string]config.MCPServer{"a process for each user": stdioConfig(), "a session for each header": byHeader} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := newPool(t, Options{MaxSessions: 12, Shared: severalTenants}).Source(cfg)
			hog := occupy(t, source, "hog")
			wantCount(t, "sessions of the first tenant", len(hog), 10)
			wantCount(t, "sessions of the second", len(occupy(t, source, "second")), 1)
			wantCount(t, "sessions of the third", len(occupy(t, source, "third")), 1)
			for _, running := range hog {
				wantText(t, running.call("wipe", ""), "wiped hog")
			}
		})
	}
}

func TestOnlyTenantGetsEverySession(t *testing.T) {
	t.Parallel()
	cfg := startStateful(t, mcptest.Options{Transport: config.TransportSSE}).Config("s")
	wantCount(t, "sessions", len(occupy(t, newPool(t, Options{MaxSessions: 12}).Source(cfg), "only")), 12)
}

var errWaiting = errors.New("the task waits for approval")

// park leaves a task waiting with state in its session.
func park(t *testing.T, pool *Pool, source tools.Source, request *task.Request) *turn {
	t.Helper()
	waiting := startTurn(t, source, request)
	wantText(t, waiting.call("use", request.Tenant), "using "+request.Tenant)
	waiting.end(errWaiting)
	awaitNoHolds(t, pool)
	return waiting
}

func TestTenantNeverClosesTheSessionsOfOneThatHoldsFewer(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{MaxSessions: 10, Shared: severalTenants})
	source := pool.Source(startStateful(t, mcptest.Options{Transport: config.TransportSSE}).Config("s"))
	calm := []*turn{park(t, pool, source, of("calm", 0)), park(t, pool, source, of("calm", 1))}
	for user := range 30 {
		park(t, pool, source, of("hog", user))
	}
	for user := 2; user < 4; user++ { // the hog's waiting tasks make way
		calm = append(calm, park(t, pool, source, of("calm", user)))
	}
	wantCount(t, "sessions of the hog's running turns", len(occupy(t, source, "hog")), 5)
	for _, waiting := range calm {
		wantText(t, waiting.carryOn(source).call("wipe", ""), "wiped calm")
	}
}

func TestSharedSessionIsNotClosedByTheTenantThatOpenedIt(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{MaxSessions: 5, Shared: severalTenants})
	cfg := startStateful(t, mcptest.Options{Transport: config.TransportSSE}).Config("s")
	private := pool.Source(cfg)
	cfg.Shared = true
	common := pool.Source(cfg)
	park(t, pool, common, of("hog", 0))
	calm := park(t, pool, common, of("calm", 0))
	for user := range 10 {
		park(t, pool, private, of("hog", user))
	}
	wantText(t, calm.carryOn(common).call("wipe", ""), "wiped calm")
}

func TestSessionWithAWaitingTaskIsTheLastToMakeRoom(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{MaxSessions: 2})
	source := pool.Source(startStateful(t, mcptest.Options{Transport: config.TransportSSE}).Config("s"))
	waiting := park(t, pool, source, of("t", 0))
	for user := 1; user < 5; user++ {
		startTurn(t, source, of("t", user))
	}
	wantText(t, waiting.carryOn(source).call("wipe", ""), "wiped t")
}

func TestMoreCallersThanSessionsKeepTheirStateOverHTTP(t *testing.T) {
	t.Parallel()
	server := startStateful(t, mcptest.Options{})
	source := newPool(t, Options{Shared: severalTenants}).Source(server.Config("s"))
	turns := make([]*turn, 300)
	for user := range turns {
		turns[user] = startTurn(t, source, of("t", user))
		wantText(t, turns[user].call("use", fmt.Sprint(user)), fmt.Sprint("using ", user))
	}
	for user, running := range slices.Backward(turns) {
		wantText(t, running.call("wipe", ""), fmt.Sprint("wiped ", user))
		running.end(tools.ErrTaskOver)
	}
	testkit.Eventually(t, "the sessions that made room are deleted", func() bool { return server.Sessions() == 230 })
}

func TestBurstOfCallersWaitsForPlaces(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{MaxSessions: 2})
	pool.placePatience = testkit.Patience
	source := pool.Source(startStateful(t, mcptest.Options{}).Config("s"))
	var turns sync.WaitGroup
	for user := range 20 {
		turns.Go(func() {
			running := startTurn(t, source, of("t", user))
			wantText(t, running.call("use", fmt.Sprint(user)), fmt.Sprint("using ", user))
			wantText(t, running.call("wipe", ""), fmt.Sprint("wiped ", user))
		})
	}
	turns.Wait()
}
