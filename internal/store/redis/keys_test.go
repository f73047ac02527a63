package redis_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestExpiryLeavesOnlyTheFormat(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL, TaskTTL: 300 * time.Millisecond, LeaseTTL: storetest.ShortLease})
	_, err := a.Announce(t.Context(), []string{"helper"})
	storetest.Is(t, err, nil)
	early := a.Start(storetest.Message(alice, "active", "1"))
	running := a.Start(storetest.Message(alice, "active", "2"))
	early.Finish("early answer")
	running.Standing()
	parked := a.Start(storetest.Message(alice, "parked", "1")).Park(time.Hour)
	for i := range 400 {
		a.Start(storetest.Message(alice, strconv.Itoa(i/4), strconv.Itoa(i))).Finish("done")
	}

	testkit.Eventually(t, "the finished conversations leave the list", func() bool {
		return a.Page(store.Query{Caller: alice, Limit: 1}).Total == 3
	})
	storetest.Equal(t, storetest.Log(a.Get(early.Key)), []string{"early answer"})
	running.Finish("done")
	a.Take(parked.Key, true).Finish("canceled")
	testkit.Eventually(t, "every other key is gone", func() bool {
		return slices.Equal(server.Keys(t, "*"), []string{"aura:{meta}:format"})
	})
	storetest.Equal(t, a.Start(storetest.Message(alice, "active", "1")).Admitted, store.Admitted{})
}

func TestAConversationHasATTLOnlyWhileItIsFinished(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	expiring, keeping := open(t, redis.Options{URL: server.URL, TaskTTL: time.Hour}), open(t, redis.Options{URL: server.URL})
	var expires []bool
	look := func() {
		expires = append(expires, server.Do(t, "ttl", server.Keys(t, "*:c:*-????????????")[0]).(int64) > 0)
	}
	for i, r := range []storetest.Replica{expiring, expiring, keeping} {
		turn := r.Start(storetest.Message(alice, "chat", strconv.Itoa(i)))
		look()
		turn.Finish("done")
		look()
	}
	storetest.Equal(t, expires, []bool{false, true, false, true, false, false})
}

func TestAnEvictedTaskStopsBeingDue(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL})
	a.Start(storetest.Message(alice, "chat", "m")).Park(0)
	server.Do(t, "del", server.Keys(t, "*:c:*")[0])
	storetest.Equal(t, a.Orphans(), nil)
	storetest.Equal(t, server.Keys(t, "*:due"), nil)
	storetest.Equal(t, a.Page(store.Query{Caller: alice, Limit: 1}).Records, nil)
}

func TestUsersTextIsInNoKeyAndPrefixesAreApart(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := open(t, redis.Options{URL: server.URL, Prefix: "one"}), open(t, redis.Options{URL: server.URL, Prefix: "two"})
	caller := task.Caller{Tenant: "canary}:*", User: "canary\r\n"}
	turn := a.Start(storetest.Message(caller, "canary", "canary")).Finish("done")
	a.Start(storetest.Message(caller, "canary", "canary 2"))
	plain := regexp.MustCompile(`^(one|two):\{\w+\}:[\w:-]+$`)
	for _, key := range server.Keys(t, "*") {
		if !plain.MatchString(key) || strings.Contains(key, "canary") {
			t.Errorf("key %q", key)
		}
	}
	storetest.Is(t, storetest.ErrorOf(b.Read(t.Context(), turn.Key)), store.ErrNotFound)
}

func TestALaterReleasesFieldsSurvive(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	key, fields, added := server.Keys(t, "*:c:*")[0], []string{"c", "t:" + string(turn.ID)}, `"later":{"list":[1,"two"]}`
	for _, field := range fields {
		server.Do(t, "hset", key, field, "{"+added+","+server.Do(t, "hget", key, field).(string)[1:])
	}
	storetest.Equal(t, storetest.Log(a.Get(a.Take(turn.Key, true).Finish("done").Key)), []string{"done"})
	for _, field := range fields {
		testkit.Contains(t, server.Do(t, "hget", key, field).(string), added)
	}
}

func TestConcurrentScriptsShareAConnection(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL})
	key := a.Start(storetest.Message(alice, "chat", "m")).Key
	a.Get(key)
	count := func(field string) int {
		n, err := strconv.Atoi(server.Info(t, field))
		storetest.Is(t, err, nil)
		return n
	}
	connections, reads := count("total_connections_received"), count("total_reads_processed")
	const callers = 2000
	var group sync.WaitGroup
	start := make(chan struct{})
	for range callers {
		group.Go(func() {
			<-start
			if _, err := a.Read(t.Context(), key); err != nil {
				t.Error(err)
			}
		})
	}
	close(start)
	group.Wait()
	if opened := count("total_connections_received") - connections; opened > 1 { // upkeep may have needed its own
		t.Errorf("%d scripts opened %d connections", callers, opened)
	}
	reads = count("total_reads_processed") - reads
	if reads > callers/2 {
		t.Errorf("%d scripts took Redis %d reads", callers, reads)
	}
}

func BenchmarkSend(b *testing.B) {
	server := redistest.Start(b)
	a := open(b, redis.Options{URL: server.URL, TaskTTL: time.Hour})
	log := strings.Repeat("x", 600)
	b.ReportAllocs()
	b.SetParallelism(16)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			message := storetest.Message(alice, string(task.NewID(0)), "m")
			write := &store.Write{Lease: message.Lease, Seq: 2, Whole: true, Chunk: []byte(log), State: "TASK_STATE_COMPLETED", At: time.Now(), Then: store.Finish}
			if _, err := a.Admit(b.Context(), message); err != nil {
				b.Error(err)
			} else if _, err := a.Write(b.Context(), write); err != nil {
				b.Error(err)
			}
		}
	})
	perSend := func(field string) float64 {
		total, err := strconv.ParseFloat(server.Info(b, field), 64)
		storetest.Is(b, err, nil)
		return total / float64(b.N)
	}
	b.ReportMetric(1e6*(perSend("used_cpu_user")+perSend("used_cpu_sys")), "redis-µs/op")
	b.ReportMetric(perSend("used_memory"), "redis-B/op")
	b.ReportMetric(perSend("total_commands_processed"), "commands/op")
}
