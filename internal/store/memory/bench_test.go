package memory_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/task"
)

// complete stores one finished task, as a send that waits does.
func complete(t testing.TB, s *memory.Store, key task.Key, log []byte) { send(t, s, key, log, false) }

func send(t testing.TB, s *memory.Store, key task.Key, log []byte, newContext bool) {
	lease, now := store.Lease{Key: key, Token: 1}, time.Now()
	admission := store.Admission{Lease: lease, MessageID: string(key.ID), NewContext: newContext, Agent: "demo", Ordered: true, At: now}
	if _, err := s.Admit(t.Context(), &admission); err != nil {
		t.Fatal(err)
	}
	write := store.Write{Lease: lease, Seq: 2, Whole: true, Chunk: log, State: a2a.TaskStateCompleted, At: now, Then: store.Finish}
	if _, err := s.Write(t.Context(), &write); err != nil {
		t.Fatal(err)
	}
}

func newKey(caller task.Caller, contextID string) task.Key {
	return task.Key{Caller: caller, ID: task.NewID(task.ConversationOf(caller, contextID))}
}

func BenchmarkSendWhileEvicting(b *testing.B) {
	for _, tenants := range []int{1, 10_000} {
		keys := make([]task.Key, 600_000)
		for i := range keys {
			keys[i] = newKey(task.Caller{Tenant: strconv.Itoa(i % tenants)}, strconv.Itoa(i))
		}
		for name, newContext := range map[string]bool{"new-context": true, "with-receipts": false} {
			b.Run(strconv.Itoa(tenants)+"-tenants-"+name, func(b *testing.B) {
				var s *memory.Store
				log := make([]byte, 200)
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if i%len(keys) == 0 { // the store would take the keys for retries
						s = memory.New(memory.Options{MaxBytes: 64 << 20})
					}
					send(b, s, keys[i%len(keys)], log, newContext)
				}
			})
		}
	}
}

func BenchmarkList(b *testing.B) {
	caller := task.Caller{Tenant: task.DefaultTenant}
	for _, tasks := range []int{1_000, 100_000} {
		s := memory.New(memory.Options{})
		for range tasks {
			complete(b, s, newKey(caller, "chat"), nil)
		}
		for name, query := range map[string]store.Query{
			"all":      {Caller: caller, Limit: 50},
			"filtered": {Caller: caller, Limit: 50, ContextID: "chat", State: a2a.TaskStateCompleted, Since: time.Now().Add(-5 * time.Millisecond)},
		} {
			b.Run(strconv.Itoa(tasks)+"-"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := s.List(b.Context(), &query); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
