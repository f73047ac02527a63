package redis_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

const formatKey = "aura:{meta}:format"

// usedByFormat1 returns a server on which a replica of the previous release has announced itself for a while.
func usedByFormat1(t *testing.T, announced time.Duration) *redistest.Server {
	server := redistest.Start(t)
	server.Do(t, "hset", formatKey, "version", "1", "shards", "3")
	server.Do(t, "hset", "aura:{meta}:replicas", "old", fmt.Sprintf(`%013d["helper"]`, time.Now().Add(announced).UnixMilli()))
	return server
}

func TestOpenRefusesAPrefixThatThePreviousReleaseIsUsing(t *testing.T) {
	t.Parallel()
	server := usedByFormat1(t, time.Hour)
	_, err := redis.Open(t.Context(), redis.Options{
		URL: server.URL, LeaseTTL: time.Second, Timeout: testkit.Patience, Logger: slog.New(slog.DiscardHandler),
	})
	if want := "stop all of its replicas"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
	storetest.Equal(t, server.Client.HGetAll(t.Context(), formatKey).Val(), map[string]string{"version": "1", "shards": "3"})
}

func TestOpenWaitsForThePreviousReleaseToStop(t *testing.T) {
	t.Parallel()
	server := usedByFormat1(t, time.Second)
	open(t, redis.Options{URL: server.AddUser(t, "aura", "secret", leastACL)})
	storetest.Equal(t, server.Client.HGetAll(t.Context(), formatKey).Val(), map[string]string{"version": "2", "shards": "3"})
}
