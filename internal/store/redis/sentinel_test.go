package redis_test

import (
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	sentinel, gone := redistest.StartSentinel(t), redistest.Start(t)
	gone.Kill()
	a := open(t, redis.Options{URL: sentinel.URL})
	b := open(t, redis.Options{URL: gone.URL + "?master_name=tasks&addr=" + sentinel.Watcher.Addr})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	sentinel.Failover(t, (*redistest.Server).Kill)
	awaitBack(t, a, b)
	checkCarriesOn(t, turn, b)
}

// A frozen server closes no connection, like one whose machine has gone.
func TestSentinelFailoverFromAFrozenMasterOverTLS(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartTLSSentinel(t)
	options := redis.Options{URL: sentinel.URL, CAFile: sentinel.Master.CAFile, Timeout: 3 * time.Second}
	a, b := open(t, options), open(t, options)
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	sentinel.Failover(t, (*redistest.Server).Freeze)
	awaitBack(t, a, b)
	checkCarriesOn(t, turn, b)
}

func TestAFrozenSentinelIsPassedOver(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartSentinel(t)
	spare := sentinel.StartWatcher(t)
	options := redis.Options{URL: sentinel.URL + "&addr=" + spare.Addr, Timeout: 4 * time.Second}
	spare.Kill()
	a := open(t, options)
	spare.Restart(t)

	sentinel.Watcher.Freeze()
	sentinel.Master.Do(t, "client", "kill", "type", "normal")
	awaitBack(t, a)
	checkCarriesOn(t, a.Start(storetest.Message(alice, "chat", "m")), open(t, options))
}
