// Package intake counts a reply from another server against its turn's memory while it is read and decoded.
//
// A reply's size is known only at its end, so many that grow at once could each hold a part of the budget
// and wait for the rest. Together they therefore grow into only a quarter of it, and one reply of each tenant
// at a time takes the tenant's lane, in which it may use whatever is free.
package intake

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	// Copies is how often a reply is in memory at once: as it came, unescaped, and as the result.
	Copies = 3
	// SmallBytes is the size of a reply that is not counted, so that an ordinary call never waits.
	SmallBytes = 64 << 10
	// laneBytes is the most that is held without the lane. A footprint that is alone is refused nothing, and its
	// turn may read several replies at once.
	laneBytes = Copies * 8 << 20

	patience = 5 * time.Second
	// pause is the time between attempts, since the budget does not announce that there is room.
	pause = 10 * time.Millisecond
)

// tenants has a *tenant for each name.
var tenants sync.Map

// tenant is what the meters of one tenant have in common.
type tenant struct {
	held      atomic.Int64
	laneTaken atomic.Bool
}

// Meter counts the replies of one call. It is safe for concurrent use. A nil or closed meter counts nothing.
type Meter struct {
	footprint *share.Footprint
	tenant    *tenant

	mu             sync.Mutex
	held           int
	inLane, closed bool
}

// NewMeter returns a meter for a call of this turn. The caller closes it.
func NewMeter(request *task.Request) *Meter {
	if request.Memory == nil {
		return nil
	}
	found, _ := tenants.LoadOrStore(request.Tenant, &tenant{})
	return &Meter{footprint: request.Memory, tenant: found.(*tenant)}
}

// TryHold makes bytes the count of all that the call holds, if there is room now. A lower count always works.
func (m *Meter) TryHold(bytes int) bool {
	if m == nil {
		return true
	}
	if bytes <= Copies*SmallBytes {
		bytes = 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch more := bytes - m.held; {
	case m.closed:
		return true
	case more < 0 || bytes == 0:
		m.shrinkLocked(bytes)
	case more > 0 && !m.growLocked(more):
		return false
	}
	m.tenant.held.Add(int64(bytes - m.held))
	m.held = bytes
	return true
}

func (m *Meter) growLocked(more int) bool {
	if !m.inLane {
		// Replies outside the lane may fill a quarter of the budget. Weigh allows half, so counting them twice allows
		// half of that.
		again := int(m.tenant.held.Load()) + more
		if m.held+more <= laneBytes && m.footprint.Weigh(more+again) == nil {
			m.footprint.Force(-again)
			return true
		}
		m.inLane = m.tenant.laneTaken.CompareAndSwap(false, true)
	}
	return m.inLane && m.footprint.Grow(more) == nil
}

func (m *Meter) shrinkLocked(bytes int) {
	m.footprint.Force(bytes - m.held)
	if m.inLane {
		m.inLane = false
		m.tenant.laneTaken.Store(false)
	}
}

// Hold is TryHold, but waits briefly for room. Its error is share.ErrNoRoom, or the context's cause.
func (m *Meter) Hold(ctx context.Context, bytes int) error {
	return Await(ctx, func() bool { return m.TryHold(bytes) })
}

// Close gives everything back.
func (m *Meter) Close() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.shrinkLocked(0)
	m.tenant.held.Add(int64(-m.held))
	m.held, m.closed = 0, true
}

// Await repeats an attempt to find room for as long as Hold would, and has the same errors.
func Await(ctx context.Context, attempt func() (done bool)) error {
	for waited := time.Duration(0); !attempt(); waited += pause {
		if waited >= patience {
			return share.ErrNoRoom
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
