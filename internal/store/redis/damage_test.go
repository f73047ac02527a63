package redis_test

import (
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestAnUnreadableConversationHoldsUpNoOtherWebhook(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := open(t, redis.Options{URL: server.URL})
	hooked := func(conversation string) task.Key {
		key := r.Start(storetest.Message(alice, conversation, "m")).Finish("done").Key
		storetest.Is(t, r.PutHook(t.Context(), &store.Hook{Lease: storetest.NewLease(key), ID: "h"}, 0), nil)
		return key
	}
	hooked("damaged")
	server.Do(t, "hset", server.Keys(t, "*:c:*")[0], "c", "not JSON")
	whole := hooked("whole")
	hooks := testkit.Must(r.ClaimHooks(t.Context(), 1, 10, time.Minute))(t)
	storetest.Equal(t, len(hooks), 1)
	storetest.Equal(t, hooks[0].Key, whole)
}
