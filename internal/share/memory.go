package share

import (
	"errors"
	"math"
	"sync"
)

// ErrNoRoom refuses to let a footprint grow.
var ErrNoRoom = errors.New("the tenant has its share of the replica's memory")

// UncountedBytes is how much of each footprint does not count against the budget, so that a budget which large work has
// filled still admits ordinary requests.
const UncountedBytes = 64 << 10

// Memory is a replica's budget for what requests and turns hold, by the measure of task.Weight.
type Memory struct{ pool *Pool }

// NewMemory returns a budget in which new work may take so many bytes, and running turns grow to twice that.
func NewMemory(bytes int, shared func() bool) *Memory {
	return &Memory{NewPool(Limit{Capacity: 2 * min(int64(bytes), math.MaxInt64/8), Shared: shared})}
}

// Footprint is the memory of one request and the turn that it starts. It is safe for concurrent use. A nil footprint
// counts nothing, and neither does one while it has no holder.
type Footprint struct {
	memory *Memory
	tenant string

	mu      sync.Mutex
	bytes   int
	holders int
}

// NewFootprint returns an empty footprint with one holder.
func (m *Memory) NewFootprint(tenant string) *Footprint {
	return &Footprint{memory: m, tenant: tenant, holders: 1}
}

// Weigh counts bytes of new work. It refuses them unless all that the tenant then holds could still double, which
// keeps room for running turns to grow.
func (c *Footprint) Weigh(bytes int) error {
	return c.change(bytes, func(l Limit, used, held, more int64) bool { return l.Allows(used+held+more, held, more) })
}

// Grow counts more bytes of work that is under way. It may use the room that Weigh leaves free.
func (c *Footprint) Grow(bytes int) error { return c.change(bytes, Limit.Allows) }

// Force counts what cannot be refused or, with a negative number, what is no longer held.
func (c *Footprint) Force(bytes int) { _ = c.change(bytes, nil) }

// counted is how much of the budget a footprint of that size takes. It stops at the most that one of several tenants may
// hold, so that a footprint which grew past that while it was alone still leaves room for the others.
func (c *Footprint) counted(bytes int) int64 {
	if c.holders == 0 {
		return 0
	}
	limit := c.memory.pool.limit
	return min(int64(max(bytes-UncountedBytes, 0)), limit.Capacity-limit.tenth())
}

// change adds bytes if allows agrees. The only footprint in the budget is never refused, since each thing that it counts
// has a limit of its own.
func (c *Footprint) change(bytes int, allows func(l Limit, used, held, more int64) bool) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	own, pool := c.counted(c.bytes), c.memory.pool
	more := c.counted(c.bytes+bytes) - own
	if more != 0 && !pool.takeIf(c.tenant, more, func(used, held int64) bool {
		return allows == nil || more < 0 || used == own || allows(pool.limit, used, held, more)
	}) {
		return ErrNoRoom
	}
	c.bytes += bytes
	return nil
}

// RoomForTurn reports whether all that the footprint's tenant holds could still grow by a third. If not, a new turn
// would likely fail, or make one fail that has done more work.
func (c *Footprint) RoomForTurn() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	own, pool := c.counted(c.bytes), c.memory.pool
	return pool.takeIf(c.tenant, 0, func(used, held int64) bool { return held == own || pool.limit.Allows(used, held, held/3) })
}

// Hold adds a holder, which must release the footprint too. A footprint that had none counts again: a gRPC handler can
// start a turn after its caller has hung up and its request has let go.
func (c *Footprint) Hold() { c.addHolders(1) }

// Release gives the memory back once the last holder has called it.
func (c *Footprint) Release() { c.addHolders(-1) }

func (c *Footprint) addHolders(n int) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.counted(c.bytes)
	c.holders = max(c.holders+n, 0)
	if more := c.counted(c.bytes) - before; more != 0 {
		c.memory.pool.Force(c.tenant, more)
	}
}
