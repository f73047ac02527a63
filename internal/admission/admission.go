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
	// Quotas is nil without a tenants file.
	Quotas store.Quotas
	Logger *slog.Logger
}

// Controller hands out one replica's reservations. It is safe for concurrent use.
type Controller struct {
	// Memory also counts requests that start no turn.
	Memory         *share.Memory
	options        Options
	turns, readers *share.Pool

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
}

// The states of a reservation's place.
const (
	placeHeld = iota
	placeLent
	placeLeft
)

// Reservation is one turn's hold on the replica and on its tenant's quotas.
type Reservation struct {
	// Memory is shared with the request that started the turn.
	Memory     *share.Claim
	controller *Controller
	message    Message
	// ticket is zero without quotas.
	ticket store.Ticket
	// lender is the reservation whose place this one uses, if it has none of its own.
	lender *Reservation
	place  atomic.Int32
}

// Reserve takes a reservation, or says which limit is in the way. It becomes a holder of the request's claim.
//
// A delegation has a parent, which waits for it and so lends its place to one at a time. Otherwise parents that
// fill a tenant's share would keep out all of their own delegations.
func (c *Controller) Reserve(ctx context.Context, tenant *tenancy.Tenant, message Message, request *share.Claim, parent *Reservation) (*Reservation, error) {
	r := &Reservation{Memory: request, controller: c, message: message}
	switch {
	case parent != nil && parent.place.CompareAndSwap(placeHeld, placeLent):
		r.lender = parent
	case message.TextBytes > share.UncountedBytes && request.Weigh(message.TextBytes) != nil, !request.RoomForTurn():
		return nil, share.ErrNoRoom
	case !c.turns.Take(message.Tenant, 1):
		return nil, errAtCapacity
	}
	request.Hold()
	if err := r.reserveQuota(ctx, tenant); err != nil {
		r.Release(ctx, Unused, 0)
		return nil, err
	}
	return r, nil
}

// Resume is Reserve for a turn that was admitted before. It passes any limit, since the alternative is to strand it.
func (c *Controller) Resume(message Message) *Reservation {
	c.turns.Force(message.Tenant, 1)
	r := &Reservation{Memory: c.Memory.NewClaim(message.Tenant), controller: c, message: message}
	if c.options.Quotas != nil {
		r.keep(message.ticket())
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

// Release gives everything back, and counts the tokens that Charge has not been given. It is called once.
func (r *Reservation) Release(ctx context.Context, end End, tokens int64) {
	r.releaseQuota(context.WithoutCancel(ctx), end, tokens)
	if r.place.Swap(placeLeft) == placeHeld { // a place that is lent comes back with its borrower
		r.returnPlace()
	}
	r.Memory.Release()
}

// returnPlace gives the place to the nearest lender that still runs, or else to the replica.
func (r *Reservation) returnPlace() {
	for lender := r.lender; lender != nil; lender = lender.lender {
		if lender.place.CompareAndSwap(placeLent, placeHeld) {
			return
		}
	}
	r.controller.turns.Give(r.message.Tenant, 1)
}
