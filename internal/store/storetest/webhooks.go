package storetest

import (
	"strconv"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

func hookStates(t *testing.T, s store.Store, key task.Key) (states []string) {
	t.Helper()
	hooks, err := s.Hooks(t.Context(), key)
	Is(t, err, nil)
	for _, hook := range hooks {
		states = append(states, hook.ID+"="+hook.State)
	}
	return states
}

var webhookTests = map[string]func(*testing.T, store.Store, store.Store){
	"hooks belong to a task and its caller": func(t *testing.T, a, b store.Store) {
		key := NewReplica(t, a).Start(Message(Alice, "chat", "m")).Finish("done").Key
		put := func(key task.Key, id, state string) error {
			return a.PutHook(t.Context(), &store.Hook{Lease: NewLease(key), ID: id, State: state}, time.Hour)
		}
		Is(t, put(key, "b:{*\n", "old"), nil)
		Is(t, put(key, "a", `{"é":"/"}`), nil)
		Is(t, put(key, "b:{*\n", "new"), nil)
		Equal(t, hookStates(t, b, key), []string{`a={"é":"/"}`, "b:{*\n=new"})

		stranger := task.Key{Caller: task.Caller{Tenant: "acme", User: "bob"}, ID: key.ID}
		Is(t, put(stranger, "a", ""), store.ErrNotFound)
		Is(t, ErrorOf(b.Hooks(t.Context(), stranger)), store.ErrNotFound)
		Is(t, b.DeleteHook(t.Context(), stranger, "a"), store.ErrNotFound)
		for range 2 {
			Is(t, b.DeleteHook(t.Context(), key, "a"), nil)
		}
		Equal(t, hookStates(t, a, key), []string{"b:{*\n=new"})
		for i := 1; i < store.MaxHooks; i++ {
			Is(t, put(key, strconv.Itoa(i), ""), nil)
		}
		Is(t, put(key, "one too many", ""), store.ErrTooManyHooks)
		Is(t, put(key, "1", "replaced"), nil)
	},
	"tenants take turns in a claim": func(t *testing.T, a, b store.Store) {
		const tasks = 20
		put := func(caller task.Caller, messageID string) {
			message := Message(Alice, "chat", messageID) // these ids all fall in one shard
			message.Caller = caller
			key := NewReplica(t, a).Start(message).Key
			for i := range store.MaxHooks {
				Is(t, a.PutHook(t.Context(), &store.Hook{Lease: NewLease(key), ID: strconv.Itoa(i)}, 0), nil)
			}
		}
		for i := range tasks {
			put(task.Caller{Tenant: "hog", User: strconv.Itoa(i)}, strconv.Itoa(i))
		}
		put(task.Caller{Tenant: "calm"}, "m")

		claimed := map[string]int{}
		for more := true; more; {
			hooks, err := b.ClaimHooks(t.Context(), NewLease(task.Key{}).Token, 128, time.Hour)
			Is(t, err, nil)
			for _, hook := range hooks {
				claimed[hook.Tenant]++
				if claimed["calm"] < store.MaxHooks && claimed["hog"] > claimed["calm"]+1 {
					t.Fatalf("claimed so far: %v, want them in turn", claimed)
				}
			}
			more = len(hooks) > 0
		}
		Equal(t, claimed, map[string]int{"hog": tasks * store.MaxHooks, "calm": store.MaxHooks})
	},
	"a hook has one holder at a time": func(t *testing.T, a, b store.Store) {
		key := NewReplica(t, a).Start(Message(Alice, "chat", "m")).Key
		hook := &store.Hook{Lease: NewLease(key), ID: "h", State: "first"}
		claim := func(want ...*store.Hook) {
			t.Helper()
			claimed, err := b.ClaimHooks(t.Context(), 7, 10, time.Hour)
			Is(t, err, nil)
			Equal(t, claimed, want)
		}
		Is(t, a.PutHook(t.Context(), hook, time.Hour), nil)
		Is(t, b.WakeHooks(t.Context(), key), nil)
		claim()

		hook.State = "second"
		Is(t, a.SaveHook(t.Context(), hook, time.Hour, true), nil)
		claim()
		Is(t, b.WakeHooks(t.Context(), key), nil)
		taken := &store.Hook{Lease: store.Lease{Key: key, Token: 7}, ID: "h", State: "second"}
		claim(taken)
		claim()
		Is(t, a.SaveHook(t.Context(), hook, time.Hour, false), store.ErrFenced)

		Is(t, b.SaveHook(t.Context(), taken, 0, false), nil) // a lease that lapses at once
		claim(taken)
		Is(t, b.SaveHook(t.Context(), taken, store.Never, true), nil)
		Is(t, b.WakeHooks(t.Context(), key), nil)
		claim()
		Equal(t, hookStates(t, a, key), []string{"h=second"})
		Is(t, a.DeleteHook(t.Context(), key, "h"), nil)
		Is(t, b.SaveHook(t.Context(), taken, 0, false), store.ErrFenced)
	},
}
