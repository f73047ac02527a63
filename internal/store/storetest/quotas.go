package storetest

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/testkit"
)

func ticket(tenant string, slot uint64) store.Ticket {
	return store.Ticket{Account: tenant, Slot: slot, Nonce: rand.Uint64() | 1}
}

func reserve(t *testing.T, s store.Store, ticket store.Ticket, quota store.Quota) store.Denial {
	t.Helper()
	denial, err := s.Reserve(t.Context(), ticket, quota)
	Is(t, err, nil)
	return denial
}

func usage(t *testing.T, s store.Store, tenant string) store.Usage {
	t.Helper()
	used, err := s.Usage(t.Context(), tenant)
	Is(t, err, nil)
	return used
}

var quotaTests = map[string]func(*testing.T, store.Store, store.Store){
	"racing replicas get exactly the quota": func(t *testing.T, a, b store.Store) {
		for tenant, quota := range map[string]store.Quota{"rate": {PerMinute: 7}, "slots{}": {Concurrent: 7}} {
			var granted atomic.Int64
			var racers sync.WaitGroup
			for i := range uint64(40) {
				racers.Go(func() {
					if denial, err := []store.Store{a, b}[i%2].Reserve(t.Context(), ticket(tenant, i), quota); err == nil && denial.Limit == store.Granted {
						granted.Add(1)
					}
				})
			}
			racers.Wait()
			Equal(t, granted.Load(), 7)
			Equal(t, usage(t, b, tenant), store.Usage{Turns: 7, Running: 7})
		}
		Equal(t, usage(t, a, "another"), store.Usage{})
	},
	"freeing a slot leaves the minute counted": func(t *testing.T, a, b store.Store) {
		quota, first, second := store.Quota{PerMinute: 2, Concurrent: 1}, ticket("acme", 1), ticket("acme", 2)
		Equal(t, reserve(t, a, first, quota), store.Denial{})
		Equal(t, reserve(t, b, second, quota), store.Denial{Limit: store.ConcurrencyLimit})
		Is(t, b.FreeSlot(t.Context(), ticket("acme", 1)), nil)
		Equal(t, reserve(t, b, second, quota), store.Denial{})
		Is(t, b.FreeSlot(t.Context(), second), nil)
		Is(t, b.Hold(t.Context(), "acme", []uint64{second.Slot}), nil) // it comes too late, and revives nothing
		denial := reserve(t, a, ticket("acme", 3), quota)
		Equal(t, denial.Limit, store.RateLimit)
		testkit.Above(t, denial.RetryAfter, 0)
		testkit.AtMost(t, denial.RetryAfter, store.RateWindow+time.Second)
		Equal(t, usage(t, a, "acme"), store.Usage{Turns: 2})
	},
	"a retry shares its slot, which the last refund gives back": func(t *testing.T, a, b store.Store) {
		quota, first, retry := store.Quota{PerMinute: 1, Concurrent: 1}, ticket("acme", 1), ticket("acme", 1)
		Equal(t, reserve(t, a, first, quota), store.Denial{})
		Equal(t, reserve(t, b, retry, quota), store.Denial{})
		for range 2 {
			Is(t, a.Refund(t.Context(), first), nil)
			Equal(t, usage(t, a, "acme"), store.Usage{Turns: 1, Running: 1})
		}
		Is(t, b.Refund(t.Context(), retry), nil)
		Equal(t, usage(t, a, "acme"), store.Usage{})

		Equal(t, reserve(t, a, first, quota), store.Denial{})
		Equal(t, reserve(t, b, retry, quota), store.Denial{})
		Is(t, a.FreeSlot(t.Context(), first), nil)
		Is(t, b.Refund(t.Context(), retry), nil)
		Equal(t, usage(t, a, "acme"), store.Usage{Turns: 1})
	},
}
