package redis_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func awaitBack(t *testing.T, replicas ...storetest.Replica) {
	t.Helper()
	for _, r := range replicas {
		testkit.Eventually(t, "the store is back", func() bool { return r.Ping(t.Context()) == nil })
	}
}

// checkCarriesOn shows that a turn from before an outage can write, and that wakes flow again.
func checkCarriesOn(t *testing.T, turn *storetest.Turn, watcher storetest.Replica) {
	t.Helper()
	var woken atomic.Bool
	watcher.OnWake(func(key task.Key) { woken.CompareAndSwap(false, key == turn.Key) })
	watcher.Watch(turn.Key, 0)
	testkit.Eventually(t, "a write wakes the watcher", func() bool {
		turn.Append("more")
		return woken.Load()
	})
	storetest.Equal(t, storetest.Log(watcher.Get(turn.Finish("done").Key)), []string{"done"})
}

func TestRestartNeedsNoNewHandle(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Durable...)
	a, b := open(t, redis.Options{URL: server.URL}), open(t, redis.Options{URL: server.URL})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	server.Kill()

	storetest.Is(t, a.Ping(t.Context()), store.ErrUnavailable)
	storetest.Is(t, storetest.ErrorOf(a.Admit(t.Context(), storetest.Message(alice, "chat", "refused"))), store.ErrUnavailable)
	storetest.Is(t, storetest.ErrorOf(b.Read(t.Context(), turn.Key)), store.ErrUnavailable)
	storetest.Is(t, storetest.ErrorOf(b.List(t.Context(), &store.Query{Caller: alice, Limit: 1})), store.ErrUnavailable)
	storetest.Is(t, turn.Try(turn.Next("refused")), store.ErrUnavailable)
	standings, err := a.Renew(t.Context(), []store.Lease{turn.Lease})
	storetest.Is(t, err, store.ErrUnavailable)
	storetest.Equal(t, standings, []store.Standing{{}})

	server.Restart(t)
	awaitBack(t, a, b)
	storetest.Equal(t, b.Page(store.Query{Caller: alice, Limit: 5}).Total, 1)
	checkCarriesOn(t, turn, b)
}

func TestCutConnectionsFailNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := open(t, redis.Options{URL: server.URL}), open(t, redis.Options{URL: server.URL})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	server.Do(t, "client", "kill", "type", "normal")
	server.Do(t, "client", "kill", "type", "pubsub")
	server.Do(t, "script", "flush")
	checkCarriesOn(t, turn, b)
}

func TestAnEmptiedRedisFencesTurnsAndRegainsItsFormat(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	server.Restart(t)
	awaitBack(t, a)
	storetest.Is(t, turn.Try(turn.Next("lost")), store.ErrFenced)
	testkit.Eventually(t, "the format is recorded", func() bool { return slices.Equal(server.Keys(t, "*"), []string{"aura:{meta}:format"}) })
}

func TestAFrozenRedisIsUnavailableAndLapsesNoLease(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	server := redistest.Start(t)
	options := redis.Options{URL: server.URL, Timeout: lease, LeaseTTL: lease}
	a, b := open(t, options), open(t, options)
	healthy, dead := a.Start(storetest.Message(alice, "healthy", "m")), a.Start(storetest.Message(alice, "dead", "m"))
	healthy.Standing()

	server.Freeze()
	for frozen := time.Now(); time.Since(frozen) < lease; {
		storetest.Is(t, a.Ping(t.Context()), store.ErrUnavailable)
	}
	server.Thaw()
	thawed := time.Now()
	awaitBack(t, a, b)
	testkit.Eventually(t, "a lease lapses", func() bool { return b.Orphans() != nil })
	testkit.Above(t, time.Since(thawed), lease-2*time.Millisecond)
	testkit.Eventually(t, "only the dead holder's stays lapsed", func() bool {
		storetest.Equal(t, healthy.Standing(), store.Standing{Runnable: true})
		return slices.Equal(b.Orphans(), []task.Key{dead.Key})
	})
}

func TestAGapInBeatsAlsoHoldsOffAClaim(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL, LeaseTTL: time.Hour})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	turn.Standing()
	due, beat := server.Keys(t, "*:due")[0], server.Keys(t, "*:beat")[0]
	server.Do(t, "zadd", due, 1, server.Do(t, "zrange", due, 0, 0).([]any)[0])
	server.Do(t, "hset", beat, "grace", 1)
	storetest.Equal(t, a.Orphans(), []task.Key{turn.Key})

	server.Do(t, "hincrby", beat, "last", -(30 * time.Minute).Milliseconds())
	storetest.Is(t, storetest.ErrorOf(a.Claim(t.Context(), storetest.NewLease(turn.Key), false)), store.ErrHeld)
	storetest.Equal(t, a.Orphans(), nil)
}

func TestARedisThatTakesNoWritesFailsPing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL})
	server.Do(t, "config", "set", "min-replicas-to-write", 1)
	storetest.Is(t, a.Ping(t.Context()), store.ErrUnavailable)
}

func TestATurnCarriesOnAfterItsWritesWereRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "busy-reply-threshold 100")
	a, b := open(t, redis.Options{URL: server.URL}), open(t, redis.Options{URL: server.URL})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	awaitRefusal := func(code string) {
		testkit.Eventually(t, code, func() bool { return strings.Contains(fmt.Sprint(a.Ping(t.Context())), code) })
		storetest.Is(t, turn.Try(turn.Next("refused")), store.ErrUnavailable)
	}

	host, port, _ := strings.Cut(server.Addr, ":")
	server.Do(t, "replicaof", host, port) // it never syncs with itself, and so keeps its data
	awaitRefusal("READONLY")
	server.Do(t, "replicaof", "no", "one")

	killed := make(chan error)
	go func() { killed <- server.Client.Eval(t.Context(), "while true do end", nil).Err() }()
	awaitRefusal("BUSY")
	server.Do(t, "script", "kill")
	if testkit.Receive(t, killed) == nil {
		t.Error("the script that was killed returned no error")
	}
	checkCarriesOn(t, turn, b)
}

func TestRefusedWritesAreLoggedOnceWhileReadsSucceed(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, log := openLogged(t, server.URL)
	server.Do(t, "config", "set", "min-replicas-to-write", 1)
	for range 5 {
		storetest.Is(t, a.Ping(t.Context()), store.ErrUnavailable)
		a.Page(store.Query{Caller: alice, Limit: 1})
	}
	server.Do(t, "config", "set", "min-replicas-to-write", 0)
	testkit.Eventually(t, "the end is logged", func() bool { return strings.Contains(log(), "available again") })
	storetest.Equal(t, strings.Count(log(), "Redis is unavailable"), 1)
}

func TestAnnouncementsReachOthersAndRunOut(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	announce := func(r storetest.Replica, agents ...string) []string {
		elsewhere, err := r.Announce(t.Context(), agents)
		storetest.Is(t, err, nil)
		return elsewhere
	}
	lasting := redis.Options{URL: server.URL, LeaseTTL: time.Hour}
	a, b, c := open(t, lasting), open(t, lasting), open(t, lasting)
	storetest.Equal(t, announce(a, "one", "two"), nil)
	storetest.Equal(t, announce(b, "two", "a \"third\"\n"), []string{"one", "two"})
	storetest.Equal(t, announce(c), []string{"a \"third\"\n", "one", "two"})
	announce(b)
	storetest.Equal(t, announce(a, "one"), nil)

	announce(open(t, redis.Options{URL: server.URL, LeaseTTL: 100 * time.Millisecond}), "brief")
	testkit.Eventually(t, "the announcement runs out", func() bool { return announce(a, "one") == nil })
}
