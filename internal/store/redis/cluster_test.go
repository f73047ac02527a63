package redis_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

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
	cluster.Failover(t, 0, (*redistest.Server).Kill)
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
	cluster.MoveSlot(t, "*:due", func() {
		if err := turn.Try(turn.Next("midway")); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a write to half a shard: %v", err)
		}
	})
	awaitBack(t, a, b)
	checkCarriesOn(t, turn, b)
	storetest.Equal(t, b.Page(store.Query{Caller: alice, Limit: 5}).Total, 1)
}

func TestClusterFailoverFromAFrozenMasterOverTLS(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartTLSCluster(t)
	options := redis.Options{URL: cluster.URL + "?tls_verify_node_host=true", CAFile: cluster.Masters[0].CAFile, Timeout: 3 * time.Second}
	watcher := open(t, options)
	subscribed := slices.IndexFunc(cluster.Masters, func(s *redistest.Server) bool { return s.Info(t, "pubsub_channels") == "1" })
	a := open(t, options)
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	cluster.Failover(t, subscribed, (*redistest.Server).Freeze)
	awaitBack(t, a, watcher)
	checkCarriesOn(t, turn, watcher)
}
