// Package admission decides whether a turn may start. One reservation holds all that the turn counts against:
// a place on the replica, its memory, and its tenant's quotas.
package admission

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

var errAtCapacity = wire.Errorf(wire.ErrBusy, "the server is at capacity")

// ErrTooManyReaders refuses a subscription, or a retry that would wait.
var ErrTooManyReaders = wire.Errorf(wire.ErrBusy, "the server has as many subscriptions and waiting retries as it has room for")

// Options are what a Controller needs.
type Options struct {
	MaxTurns, MaxReaders, MemoryBytes int
	Directory                         *atomic.Pointer[tenancy.Directory]
	// Quotas and Ledger are nil without a tenants file.
	Quotas store.Quotas
	Ledger store.Ledger
	Logger *slog.Logger
}

// Controller hands out one replica's reservations. It is safe for concurrent use.
type Controller struct {
	// Memory also counts requests that start no turn.
	Memory         *share.Memory
	options        Options
	turns, readers *share.Pool
	line           line
	charges        charges

	// mu guards ticketed, which are the reservations whose quota slots must be kept from lapsing.
	mu       sync.Mutex
	ticketed map[*Reservation]struct{}
}

// New returns a controller with nothing reserved.
func New(options Options) *Controller {
	shared := func() bool { return options.Directory.Load().Shared() }
	return &Controller{
		Memory: share.NewMemory(options.MemoryBytes, shared), options: options,
		turns: share.NewPool(share.Limit{Capacity: int64(options.MaxTurns), Shared: shared}), ticketed: map[*Reservation]struct{}{},
		readers: share.NewPool(share.Limit{Capacity: int64(options.MaxReaders), Shared: shared}),
	}
}

// AdmitReader takes a place for a request that waits on a turn which it did not start. Only the first call of leave counts.
func (c *Controller) AdmitReader(tenant string) (leave func(), err error) {
	if !c.readers.Take(tenant, 1) {
		return nil, ErrTooManyReaders
	}
	return sync.OnceFunc(func() { c.readers.Give(tenant, 1) }), nil
}

// Message names what a turn is for. Its retries have the same name.
type Message struct {
	task.Caller
	ContextID, ID string
	// TextBytes, if it is large, counts a second time at admission, since the turn copies the text to send it on.
	TextBytes int
	// RootSlot is set for a child, which holds its root's place in the quota and has none of its own.
	RootSlot uint64
}

// Reservation is one turn's hold on the replica and on its tenant's quotas.
type Reservation struct {
	// Memory is shared with the request that started the turn.
	Memory     *share.Footprint
	controller *Controller
	message    Message
	// tickets are for the user's account, if that has limits, and the tenant's. There are none without quotas.
	tickets []store.Ticket
	// notedMu guards noted, the model calls that have not been charged yet.
	notedMu sync.Mutex
	noted   []*store.Charge
	// placed is nil unless the reservation came from Enqueue. It is closed once the turn has its place on the replica.
	placed chan struct{}
	// vacant says that it holds no place.
	vacant atomic.Bool
}

// Reserve takes a reservation, or says which limit is in the way. It becomes a holder of the request's footprint.
func (c *Controller) Reserve(ctx context.Context, tenant *tenancy.Tenant, message Message, request *share.Footprint) (*Reservation, error) {
	r := &Reservation{Memory: request, controller: c, message: message}
	switch {
	case message.TextBytes > share.UncountedBytes && request.Weigh(message.TextBytes) != nil, !request.RoomForTurn():
		return nil, share.ErrNoRoom
	case !c.turns.Take(message.Tenant, 1):
		return nil, errAtCapacity
	}
	request.Hold()
	if err := r.reserveQuota(ctx, tenant); err != nil {
		r.Release(ctx, Unused)
		return nil, err
	}
	return r, nil
}

// Resume is Reserve for a turn that was admitted before, perhaps on another replica. No limit refuses it, since the
// turn could then never finish.
func (c *Controller) Resume(message Message) *Reservation {
	c.turns.Force(message.Tenant, 1)
	return c.admitted(message)
}

// admitted is a reservation with no place, for work that the tenant's quotas have already counted.
func (c *Controller) admitted(message Message) *Reservation {
	r := &Reservation{Memory: c.Memory.NewFootprint(message.Tenant), controller: c, message: message}
	if c.options.Quotas != nil {
		r.keepAdmitted()
	}
	return r
}

// End says why a reservation is released.
type End int

const (
	// Unused reservations started no turn, and are refunded.
	Unused End = iota
	// Settled ones had a turn that finished or parked.
	Settled
	// Moved ones have a turn that goes on elsewhere, and keeps its place in the quota.
	Moved
)

// Release gives everything back. It is called once, after the last Charge.
func (r *Reservation) Release(ctx context.Context, end End) {
	r.releaseQuota(context.WithoutCancel(ctx), end)
	r.Vacate()
	r.Memory.Release()
}

// Vacate gives up the turn's place among the replica's running turns, or its wait for one. It keeps the memory and the
// quota.
func (r *Reservation) Vacate() {
	c := r.controller
	if !r.vacant.Swap(true) && (r.placed == nil || c.leaveLine(r)) {
		c.turns.Give(r.message.Tenant, 1)
		c.serveLine()
	}
}

// Return undoes Vacate. No limit refuses it.
func (r *Reservation) Return() {
	r.controller.turns.Force(r.message.Tenant, 1)
	r.placed = nil
	r.vacant.Store(false)
}

// Slot is the place in the tenant's quota that the turn's children are to hold.
func (r *Reservation) Slot() uint64 { return r.message.slot() }
