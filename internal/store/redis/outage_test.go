package redis_test

import (
	"errors"
	"slices"
	"strconv"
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
	storetest.Equal(t, time.Since(thawed) > lease-2*time.Millisecond, true)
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
	server, gone := redistest.Start(t), redistest.Start(t)
	gone.Kill()
	a := open(t, redis.Options{URL: server.URL})
	turn := a.Start(storetest.Message(alice, "chat", "m"))

	server.Do(t, "config", "set", "maxmemory", 1)
	storetest.Is(t, a.Ping(t.Context()), store.ErrUnavailable)
	refused := storetest.Message(alice, "other", "m")
	storetest.Is(t, storetest.ErrorOf(a.Admit(t.Context(), refused)), store.ErrFull)
	turn.Finish("a running turn can still end")
	server.Do(t, "config", "set", "maxmemory", 0)
	storetest.Equal(t, a.Start(refused).Admitted, store.Admitted{})

	server.Do(t, "config", "set", "min-replicas-to-write", 1)
	storetest.Is(t, a.Ping(t.Context()), store.ErrUnavailable)
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	sentinel, gone := redistest.StartSentinel(t), redistest.Start(t)
	gone.Kill()
	a := open(t, redis.Options{URL: sentinel.URL})
	b := open(t, redis.Options{URL: gone.URL + "?master_name=tasks&addr=" + sentinel.Watcher.Addr})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	sentinel.Failover(t)
	awaitBack(t, a, b)
	checkCarriesOn(t, turn, b)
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

// spread starts turns in enough conversations to reach every shard.
func spread(r storetest.Replica) (turns []*storetest.Turn) {
	for i := range 600 {
		turns = append(turns, r.Start(storetest.Message(alice, strconv.Itoa(i), "m")))
	}
	return turns
}

func TestClusterSpreadsOneTenantAndSurvivesAFailover(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t)
	a := open(t, redis.Options{URL: cluster.URL})
	b := open(t, redis.Options{URL: cluster.Masters[1].URL + "?addr=" + cluster.Masters[2].Addr})
	turns := spread(a)
	for _, master := range cluster.Masters {
		shards, conversations := len(master.Keys(t, "*:due")), len(master.Keys(t, "*:c:*"))
		if shards < 21 || shards > 22 || conversations < len(turns)/4 {
			t.Errorf("a master has %d shards and %d conversations", shards, conversations)
		}
	}
	cluster.Failover(t, 0)
	awaitBack(t, a, b)
	storetest.Equal(t, b.Page(store.Query{Caller: alice, Limit: 1}).Total, len(turns))
	for _, turn := range turns[:12] {
		checkCarriesOn(t, turn, b)
	}
}

func TestAFrozenMasterHoldsUpOnlyItsOwnShards(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, "cluster-node-timeout 120000")
	a := open(t, redis.Options{URL: cluster.URL, Timeout: 3 * time.Second})
	var leases []store.Lease
	for _, turn := range spread(a) {
		leases = append(leases, turn.Lease)
	}
	frozen := len(cluster.Masters[2].Keys(t, "*:c:*"))
	cluster.Masters[2].Freeze()
	standings, err := a.Renew(t.Context(), leases)
	storetest.Is(t, err, store.ErrUnavailable)
	storetest.Equal(t, len(slices.DeleteFunc(standings, func(s store.Standing) bool { return s.Runnable })), frozen)
	cluster.Masters[2].Thaw()
	awaitBack(t, a)
}

func TestAShardPausesWhileItsSlotMoves(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t)
	a, b := open(t, redis.Options{URL: cluster.URL}), open(t, redis.Options{URL: cluster.URL})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	holder := slices.IndexFunc(cluster.Masters, func(s *redistest.Server) bool { return len(s.Keys(t, "*:due")) > 0 })
	from, to := cluster.Masters[holder], cluster.Masters[(holder+1)%len(cluster.Masters)]

	cluster.MoveSlot(t, from.Do(t, "cluster", "keyslot", from.Keys(t, "*:due")[0]).(int64), from, to, func() {
		if err := turn.Try(turn.Next("midway")); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a write to half a shard: %v", err)
		}
	})
	awaitBack(t, a, b)
	checkCarriesOn(t, turn, b)
	storetest.Equal(t, b.Page(store.Query{Caller: alice, Limit: 5}).Total, 1)
}
