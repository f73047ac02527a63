package redis_test

import (
	"errors"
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

const (
	maxMemory = 16 << 20
	limited   = "maxmemory 16mb"
)

func usedBy(t *testing.T, server *redistest.Server) int {
	return testkit.Must(strconv.Atoi(server.Info(t, "used_memory")))(t)
}

// countedOn sums what a server's shards count for a tenant.
func countedOn(t *testing.T, server *redistest.Server, tenant string) (bytes int) {
	for _, key := range server.Keys(t, "*:usage") {
		counted, _ := server.Client.HGet(t.Context(), key, tenant).Int()
		bytes += counted
	}
	return bytes
}

// filler stores something more in a task of the hog's that was just admitted.
type filler func(t *testing.T, r storetest.Replica, turn *storetest.Turn) error

func ending(turn *storetest.Turn, then store.Disposition, size int) error {
	write := turn.Next(padded("", size))
	write.Then, write.Wait = then, time.Hour
	return turn.Try(write)
}

var fillers = map[string]filler{
	"finished tasks": func(_ *testing.T, _ storetest.Replica, turn *storetest.Turn) error {
		return ending(turn, store.Finish, 30_000)
	},
	"tiny tasks": func(_ *testing.T, _ storetest.Replica, turn *storetest.Turn) error {
		return ending(turn, store.Finish, 10)
	},
	"waiting tasks": func(_ *testing.T, _ storetest.Replica, turn *storetest.Turn) error {
		return ending(turn, store.Park, 30_000)
	},
	"steps and blobs": func(_ *testing.T, _ storetest.Replica, turn *storetest.Turn) error {
		write := turn.Next("")
		write.Steps, write.Blobs = make([]byte, 20_000), []store.Blob{{Name: "blob", Data: make([]byte, 80_000)}}
		return turn.Try(write)
	},
	"webhooks": func(t *testing.T, r storetest.Replica, turn *storetest.Turn) error {
		err := ending(turn, store.Finish, 10)
		for i := 0; i < store.MaxHooks && err == nil; i++ {
			err = r.PutHook(t.Context(), hookOf(turn.Key, strconv.Itoa(i), padded("", 8000)), time.Hour)
		}
		return err
	},
}

// fill has the hog add tasks through each replica at once, until every one refuses it.
func fill(t *testing.T, more filler, replicas ...storetest.Replica) {
	var writers sync.WaitGroup
	for _, r := range replicas {
		for range 4 {
			writers.Go(func() {
				var err error
				for i := 0; err == nil && i < 50_000; i++ {
					message := storetest.Message(hog, string(task.NewID(0)), "m")
					_, err = r.Admit(t.Context(), message)
					if err == nil {
						err = more(t, r, r.Start(message)) // a repeat needs no room
					}
				}
				if !errors.Is(err, store.ErrFull) {
					t.Errorf("filling ended with error %v, want %v", err, store.ErrFull)
				}
			})
		}
	}
	writers.Wait()
}

func checkCalmIsServed(t *testing.T, r storetest.Replica, tasks int) {
	t.Helper()
	for i := range tasks {
		turn := r.Start(storetest.Message(alice, strconv.Itoa(i), "m"))
		turn.Append(padded("", 10_000))
		storetest.Is(t, r.PutHook(t.Context(), hookOf(turn.Key, "hook", "new"), time.Hour), nil)
		turn.Finish(padded("", 10_000))
	}
}

func TestOneTenantCannotFillRedisForTheRest(t *testing.T) {
	t.Parallel()
	for name, more := range fillers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t, limited)
			wantNothingDenied(t, server)
			options := redis.Options{URL: server.AddUser(t, "aura", "secret", leastACL), Shared: several}
			a, b := open(t, options), open(t, options)
			fill(t, more, a, b)
			counted := countedOn(t, server, hog.Tenant)
			if used := usedBy(t, server); used < maxMemory*7/10 || counted < used/2 || counted > used*3/2 {
				t.Errorf("the hog was refused at %d bytes of %d, with %d counted for it", used, maxMemory, counted)
			}
			late := open(t, options)
			fill(t, more, late)
			checkCalmIsServed(t, late, 10)
		})
	}
}

func TestRunningTurnsOutlastAdmissionsAndExpiryRestoresTheShare(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, limited)
	logger, log := logToFile(t)
	a := open(t, redis.Options{URL: server.URL, Shared: several, TaskTTL: time.Hour, Logger: logger})
	first := storetest.Message(hog, "running", "m")
	running, waiting := a.Start(first), a.Start(storetest.Message(hog, "waiting", "m")).Park(time.Hour)
	fill(t, fillers["finished tasks"], a)
	if taken := appendUntilFull(t, running, 20_000); taken < maxMemory/100 {
		t.Errorf("a running turn could write only %d bytes once new ones were refused", taken)
	}
	storetest.Equal(t, strings.Count(log(), "tenant=hog over_share=true"), 1)
	storetest.Equal(t, a.Get(running.Key).Seq, running.Seq)
	storetest.Equal(t, testkit.Must(a.Admit(t.Context(), storetest.Message(hog, "running", "m")))(t).Seen, first.ID)
	storetest.Is(t, storetest.ErrorOf(a.Admit(t.Context(), followUp(waiting, padded("", large)))), store.ErrFull)
	a.Start(followUp(waiting, "denied")).Finish("denied")
	running.Finish(padded("", 100_000))

	for _, key := range server.Keys(t, "*:c:*") {
		server.Do(t, "pexpire", key, 1)
	}
	testkit.Eventually(t, "the hog is admitted again", func() bool {
		return storetest.ErrorOf(a.Admit(t.Context(), storetest.Message(hog, "again", "m"))) == nil
	})
}

func TestALoneTenantKeepsAllOfRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, limited)
	fill(t, fillers["finished tasks"], open(t, redis.Options{URL: server.URL}))
	if used := usedBy(t, server); used < maxMemory*95/100 {
		t.Errorf("it was refused at %d bytes of %d", used, maxMemory)
	}
}

func TestEachMasterOfAClusterIsSharedByItself(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, limited)
	a := open(t, redis.Options{URL: cluster.URL, Shared: several})
	appendUntilFull(t, a.Start(storetest.Message(hog, "one shard", "m")), 50_000)
	checkCalmIsServed(t, a, 20)
	refused := 0
	for i := range 100 {
		if _, err := a.Admit(t.Context(), storetest.Message(hog, strconv.Itoa(i), "m")); err != nil {
			storetest.Is(t, err, store.ErrFull)
			refused++
		}
	}
	if refused < 15 || refused > 55 {
		t.Errorf("%d of the hog's 100 conversations were refused, want the third that is on its full master", refused)
	}
}

func TestExpiryGivesBackExactlyWhatWasCounted(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL, TaskTTL: 200 * time.Millisecond, LeaseTTL: storetest.ShortLease})
	odd := task.Caller{Tenant: "7:a:1", User: ":b"}
	a.Start(storetest.Message(odd, "kept", "m"))
	kept := countedOn(t, server, odd.Tenant)

	last := a.Start(storetest.Message(odd, "chat", "keeps the conversation from expiring"))
	for i := range 4 {
		turn := a.Start(followUp(a.Start(storetest.Message(odd, "chat", strconv.Itoa(i))).Park(time.Hour), strconv.Itoa(i)))
		write := turn.Next("text")
		write.Steps, write.Blobs = make([]byte, 500), []store.Blob{{Name: strconv.Itoa(i), Data: make([]byte, 9000>>i)}}
		storetest.Is(t, turn.Try(write), nil)
		storetest.Is(t, a.PutHook(t.Context(), hookOf(turn.Key, "early", "new"), time.Hour), nil)
		a.Take(turn.Key, true).Finish("done")
		storetest.Is(t, a.PutHook(t.Context(), hookOf(turn.Key, "late", "new"), time.Hour), nil)
	}
	testkit.Above(t, kept, 0)
	testkit.Above(t, countedOn(t, server, odd.Tenant), kept+9000)
	last.Finish("done")
	testkit.Eventually(t, "the conversation is swept", func() bool { return len(server.Keys(t, "*:expiry")) == 0 })
	storetest.Equal(t, countedOn(t, server, odd.Tenant), kept)
}

func TestATaskThatFormat1FinishedTakesAWebhookAndExpires(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL, LeaseTTL: storetest.ShortLease})
	for _, name := range []string{"plain", "hooked"} {
		turn := a.Start(storetest.Message(alice, name, "m")).Finish("done")
		key, field := server.Keys(t, "*:c:*")[0], "t:"+string(turn.ID)
		server.Do(t, "hset", key, field, strings.Replace(server.Do(t, "hget", key, field).(string), `"counted"`, `"unknown"`, 1))
		expiry := server.Keys(t, "*:expiry")[0]
		entry := server.Do(t, "zrange", expiry, 0, 0).([]any)[0].(string)
		server.Do(t, "del", expiry, server.Keys(t, "*:usage")[0])
		server.Do(t, "zadd", expiry, 0, strings.Join(strings.Split(entry, ":")[:2], ":"))
		if name == "hooked" {
			storetest.Is(t, a.PutHook(t.Context(), hookOf(turn.Key, "hook", "new"), time.Hour), nil)
			storetest.Is(t, a.DeleteHook(t.Context(), turn.Key, "hook"), nil)
		}
		server.Do(t, "del", key)
		testkit.Eventually(t, "only the format is left", func() bool {
			for _, entry := range server.Client.ZRange(t.Context(), expiry, 0, -1).Val() {
				server.Do(t, "zadd", expiry, "xx", 0, entry)
			}
			return len(server.Keys(t, "*")) == 1
		})
	}
}
