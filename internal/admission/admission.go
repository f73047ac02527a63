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

// Options are what a Controller needs.
type Options struct {
	MaxTurns, MemoryBytes int
	Directory             *atomic.Pointer[tenancy.Directory]
	// Quotas is nil without a tenants file.
	Quotas store.Quotas
	Logger *slog.Logger
}

// Controller hands out one replica's reservations. It is safe for concurrent use.
type Controller struct {
	// Memory also counts requests that start no turn.
	Memory  *share.Memory
	options Options
	turns   *share.Pool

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
	}
}

// Message names what a turn is for. Its retries have the same name.
type Message struct {
	task.Caller
	ContextID, ID string
}

// Reservation is one turn's hold on the replica and on its tenant's quotas.
type Reservation struct {
	// Memory is shared with the request that started the turn.
	Memory     *share.Claim
	controller *Controller
	message    Message
	// ticket is zero without quotas.
	ticket store.Ticket
}

// Reserve takes a reservation, or says which limit is in the way. It becomes a holder of the request's claim.
func (c *Controller) Reserve(ctx context.Context, tenant *tenancy.Tenant, message Message, request *share.Claim) (*Reservation, error) {
	if !request.RoomForTurn() {
		return nil, share.ErrNoRoom
	}
	if !c.turns.Take(message.Tenant, 1) {
		return nil, errAtCapacity
	}
	request.Hold()
	r := &Reservation{Memory: request, controller: c, message: message}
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
	r.controller.turns.Give(r.message.Tenant, 1)
	r.Memory.Release()
}
