package memory

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/store"
)

// windowSeconds has the second in progress on top of a whole window.
const windowSeconds = int64(store.RateWindow/time.Second) + 1

// quotas implements store.Quotas. Its one replica cannot lose touch with it, so nothing is repeated, and only
// the slots of an earlier process lapse.
type quotas struct {
	quotaMu sync.Mutex
	meters  *table[anyText, *meter]
	// slots is one table for all tenants, so that it stays in the cache and an idle tenant costs little.
	slots *table[slotKey, slot]
	// doubted are the slots from the disk that no turn has held yet. They lapse at doubtEnds.
	doubted   map[slotKey]struct{}
	doubtEnds time.Duration
	// nextDrop is the second from which idle meters are dropped again.
	nextDrop int64
}

type slotKey struct {
	Account anyText `json:"tenant"`
	Slot    uint64  `json:"slot"`
}

type meter struct {
	// BySecond is a ring that holds the turns of each second from Oldest on, and Turns is their sum.
	BySecond [windowSeconds]int32 `json:"seconds"`
	Oldest   int64                `json:"oldest"`
	Turns    int64                `json:"turns"`
	Running  int64                `json:"running"`
}

type slot struct {
	Second int64 `json:"second"`
	// Nonce is the ticket that took the slot, or 0 once that is refunded, and Sharers are its retries.
	Nonce   uint64   `json:"nonce"`
	Sharers []uint64 `json:"sharers,omitempty"`
}

// meterLocked returns an account's meter with everything that is too old taken out. Whoever changes it sets it.
func (q *quotas) meterLocked(account anyText, now int64) *meter {
	m := q.meters.rows[account]
	if m == nil {
		m = &meter{}
	}
	for m.Turns > 0 && (m.Oldest <= now-windowSeconds || m.BySecond[m.Oldest%windowSeconds] == 0) {
		m.Turns -= int64(m.BySecond[m.Oldest%windowSeconds])
		m.BySecond[m.Oldest%windowSeconds] = 0
		m.Oldest++
	}
	if m.Turns == 0 {
		m.Oldest = now
	}
	return m
}

// Reserve implements store.Quotas.
func (q *quotas) Reserve(_ context.Context, ticket store.Ticket, quota store.Quota) (store.Denial, error) {
	now := time.Now().Unix()
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	key := slotKey{anyText(ticket.Account), ticket.Slot}
	m := q.meterLocked(key.Account, now)
	reached := func(used, limit int64) bool { return limit > 0 && used >= limit }
	switch taken, shared := q.slots.rows[key]; {
	case shared:
		taken.Sharers = append(taken.Sharers, ticket.Nonce)
		q.slots.set(key, taken)
	case reached(m.Turns, quota.PerMinute):
		return store.Denial{Limit: store.RateLimit, RetryAfter: time.Duration(m.Oldest+windowSeconds-now) * time.Second}, nil
	case reached(m.Running, quota.Concurrent):
		return store.Denial{Limit: store.ConcurrencyLimit}, nil
	default:
		second := max(now, m.Oldest) // the clock may have been set back
		q.slots.set(key, slot{Second: second, Nonce: ticket.Nonce})
		m.BySecond[second%windowSeconds]++
		m.Turns++
		m.Running++
		q.meters.set(key.Account, m)
	}
	return store.Denial{}, nil
}

// Refund implements store.Quotas.
func (q *quotas) Refund(_ context.Context, ticket store.Ticket) error {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	key := slotKey{anyText(ticket.Account), ticket.Slot}
	m := q.meterLocked(key.Account, time.Now().Unix())
	taken, found := q.slots.rows[key]
	if !found {
		return nil
	}
	if taken.Nonce == ticket.Nonce {
		taken.Nonce = 0
	}
	taken.Sharers = slices.DeleteFunc(taken.Sharers, func(nonce uint64) bool { return nonce == ticket.Nonce })
	q.slots.set(key, taken)
	if taken.Nonce == 0 && len(taken.Sharers) == 0 {
		q.freeLocked(key, m)
		if count := &m.BySecond[taken.Second%windowSeconds]; taken.Second >= m.Oldest && *count > 0 {
			*count--
			m.Turns--
		}
	}
	return nil
}

func (q *quotas) freeLocked(key slotKey, m *meter) {
	if _, taken := q.slots.rows[key]; taken {
		q.slots.delete(key)
		delete(q.doubted, key)
		m.Running--
		q.meters.set(key.Account, m)
	}
}

// Hold implements store.Quotas.
func (q *quotas) Hold(_ context.Context, account string, slots []uint64) error {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	for i := 0; i < len(slots) && len(q.doubted) > 0; i++ {
		delete(q.doubted, slotKey{anyText(account), slots[i]})
	}
	return nil
}

// doubtSlots has every slot lapse at a time unless it is held by then. A crash may have come between a slot and
// its task's admission, or between the task's end and FreeSlot.
func (q *quotas) doubtSlots(until time.Duration) {
	q.doubted, q.doubtEnds = map[slotKey]struct{}{}, until
	for key := range q.slots.rows {
		q.doubted[key] = struct{}{}
	}
}

func (q *quotas) lapseSlots(now time.Duration) {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	if now < q.doubtEnds {
		return
	}
	for key := range q.doubted {
		q.freeLocked(key, q.meterLocked(key.Account, time.Now().Unix()))
	}
}

// FreeSlot implements store.Quotas.
func (q *quotas) FreeSlot(_ context.Context, ticket store.Ticket) error {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	key := slotKey{anyText(ticket.Account), ticket.Slot}
	now := time.Now().Unix()
	q.freeLocked(key, q.meterLocked(key.Account, now))
	q.dropIdleMetersLocked(now)
	return nil
}

// dropIdleMetersLocked keeps users who have left from taking memory. It looks once in a window.
func (q *quotas) dropIdleMetersLocked(now int64) {
	if now < q.nextDrop {
		return
	}
	q.nextDrop = now + windowSeconds
	for account := range q.meters.rows {
		if m := q.meterLocked(account, now); m.Turns == 0 && m.Running == 0 {
			q.meters.delete(account)
		}
	}
}

// Usage implements store.Quotas.
func (q *quotas) Usage(_ context.Context, account string) (store.Usage, error) {
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	m := q.meterLocked(anyText(account), time.Now().Unix())
	return store.Usage{Turns: m.Turns, Running: m.Running}, nil
}
