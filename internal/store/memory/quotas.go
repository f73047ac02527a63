package memory

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/store"
)

const (
	secondsPerDay = 24 * 60 * 60
	// The second in progress comes on top of a whole window.
	windowSeconds = int64(store.RateWindow/time.Second) + 1
)

// quotas implements store.Quotas. Nothing here is repeated or lapses, as its one replica cannot lose
// touch with it.
type quotas struct {
	quotaMu sync.Mutex
	meters  map[string]*meter
	// slots is one map for all tenants, so that it stays in the cache and an idle tenant costs little.
	slots map[slotKey]slot
}

type slotKey struct {
	meter *meter
	slot  uint64
}

type meter struct {
	// bySecond is a ring that holds the turns of each second from oldest on, and turns is their sum.
	bySecond      [windowSeconds]int32
	oldest, turns int64
	running       int64
	day, tokens   int64
}

type slot struct {
	second int64
	// nonce is the ticket that took the slot, or 0 once that is refunded, and sharers are its retries.
	nonce   uint64
	sharers []uint64
}

// meterLocked returns a tenant's meter with everything that is too old taken out.
func (q *quotas) meterLocked(tenant string, now int64) *meter {
	m := q.meters[tenant]
	if m == nil {
		m = &meter{}
		q.meters[tenant] = m
	}
	for m.turns > 0 && (m.oldest <= now-windowSeconds || m.bySecond[m.oldest%windowSeconds] == 0) {
		m.turns -= int64(m.bySecond[m.oldest%windowSeconds])
		m.bySecond[m.oldest%windowSeconds] = 0
		m.oldest++
	}
	if m.turns == 0 {
		m.oldest = now
	}
	if today := now / secondsPerDay; m.day != today {
		m.day, m.tokens = today, 0
	}
	return m
}

// Reserve implements store.Quotas.
func (q *quotas) Reserve(_ context.Context, ticket store.Ticket, quota store.Quota) (store.Denial, error) {
	now := time.Now().Unix()
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	m := q.meterLocked(ticket.Tenant, now)
	key := slotKey{m, ticket.Slot}
	reached := func(used, limit int64) bool { return limit > 0 && used >= limit }
	switch taken, shared := q.slots[key]; {
	case shared:
		taken.sharers = append(taken.sharers, ticket.Nonce)
		q.slots[key] = taken
	case reached(m.tokens, quota.TokensPerDay):
		return store.Denial{Limit: store.TokenLimit, RetryAfter: time.Duration(secondsPerDay-now%secondsPerDay) * time.Second}, nil
	case reached(m.turns, quota.PerMinute):
		return store.Denial{Limit: store.RateLimit, RetryAfter: time.Duration(m.oldest+windowSeconds-now) * time.Second}, nil
	case reached(m.running, quota.Concurrent):
		return store.Denial{Limit: store.ConcurrencyLimit}, nil
	default:
		second := max(now, m.oldest) // the clock may have been set back
		q.slots[key] = slot{second: second, nonce: ticket.Nonce}
		m.bySecond[second%windowSeconds]++
		m.turns++
		m.running++
	}
	return store.Denial{}, nil
}

// Refund implements store.Quotas.
func (q *quotas) Refund(_ context.Context, ticket store.Ticket) error {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	m := q.meterLocked(ticket.Tenant, time.Now().Unix())
	key := slotKey{m, ticket.Slot}
	taken, found := q.slots[key]
	if !found {
		return nil
	}
	if taken.nonce == ticket.Nonce {
		taken.nonce = 0
	}
	taken.sharers = slices.DeleteFunc(taken.sharers, func(nonce uint64) bool { return nonce == ticket.Nonce })
	if q.slots[key] = taken; taken.nonce == 0 && len(taken.sharers) == 0 {
		q.freeLocked(key)
		if count := &m.bySecond[taken.second%windowSeconds]; taken.second >= m.oldest && *count > 0 {
			*count--
			m.turns--
		}
	}
	return nil
}

func (q *quotas) freeLocked(key slotKey) {
	if _, taken := q.slots[key]; taken {
		delete(q.slots, key)
		key.meter.running--
	}
}

// Hold implements store.Quotas.
func (*quotas) Hold(context.Context, string, []uint64) error { return nil }

// Settle implements store.Quotas.
func (q *quotas) Settle(_ context.Context, ticket store.Ticket, tokens int64, goesOn bool) error {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	m := q.meterLocked(ticket.Tenant, time.Now().Unix())
	if m.tokens += tokens; !goesOn {
		q.freeLocked(slotKey{m, ticket.Slot})
	}
	return nil
}

// Usage implements store.Quotas.
func (q *quotas) Usage(_ context.Context, tenant string) (store.Usage, error) {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	m := q.meterLocked(tenant, time.Now().Unix())
	return store.Usage{Turns: m.turns, Running: m.running, Tokens: m.tokens}, nil
}
