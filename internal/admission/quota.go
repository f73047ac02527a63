package admission

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

// freeSlotAttempts is how often a slot is freed, a beat apart, while the store is away. After that it is left to
// lapse.
const freeSlotAttempts = 5

// reached is a quota that is in the way.
type reached struct {
	whose, setting string
	retryAfter     time.Duration
}

func (r *reached) refusal() error {
	return &wire.Throttled{Message: "the " + r.whose + " has reached its quota of " + r.setting, RetryAfter: r.retryAfter}
}

// LimitsTurns reports whether the caller has a quota on turns. If so, even a reservation that is refunded a moment
// later could get another of the caller's turns refused.
func LimitsTurns(tenant *tenancy.Tenant, user string) bool {
	return tenant.LimitsTurns() || tenant.QuotasOf(user).LimitsTurns()
}

func (m Message) slot() uint64 {
	sum := task.Digest(m.User, m.ContextID, m.ID)
	return cmp.Or(m.RootSlot, binary.BigEndian.Uint64(sum[:]))
}

func (m Message) ticket(account string) store.Ticket {
	return store.Ticket{Account: account, Slot: m.slot(), Nonce: rand.Uint64() | 1}
}

// reserveQuota asks for the user before the tenant, so that a user who is over a limit takes nothing from the others.
func (r *Reservation) reserveQuota(ctx context.Context, tenant *tenancy.Tenant) error {
	if r.controller.options.Quotas == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if limit, err := r.spendLimit(ctx, tenant, nil); err != nil {
		return err
	} else if limit != nil {
		return limit.refusal()
	}
	if own := tenant.QuotasOf(r.message.User); own.LimitsTurns() {
		if err := r.reserveSlot(ctx, "user", store.UserAccount(r.message.Caller), own); err != nil {
			return err
		}
	}
	return r.reserveSlot(ctx, "tenant", r.message.Tenant, tenant.Quotas)
}

func (r *Reservation) reserveSlot(ctx context.Context, whose, account string, quotas config.Quotas) error {
	ticket := r.message.ticket(account)
	denial, err := r.controller.options.Quotas.Reserve(ctx, ticket, store.Quota{PerMinute: int64(quotas.RequestsPerMinute), Concurrent: int64(quotas.MaxConcurrentTasks)})
	switch {
	case err != nil: // if the slot was taken all the same, it lapses
		return err
	case denial.Limit != store.Granted:
		setting := [...]string{store.RateLimit: "requests_per_minute", store.ConcurrencyLimit: "max_concurrent_tasks"}
		return (&reached{whose, setting[denial.Limit], denial.RetryAfter}).refusal()
	}
	r.keep(ticket)
	return nil
}

// keepAdmitted holds the slots of work that the quotas have already counted.
func (r *Reservation) keepAdmitted() {
	m := r.message
	if tenant := r.controller.options.Directory.Load().Tenant(m.Tenant); tenant != nil && tenant.QuotasOf(m.User).LimitsTurns() {
		r.keep(m.ticket(store.UserAccount(m.Caller)))
	}
	r.keep(m.ticket(m.Tenant))
}

func (r *Reservation) keep(ticket store.Ticket) {
	c := r.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	r.tickets, c.ticketed[r] = append(r.tickets, ticket), struct{}{}
}

func (r *Reservation) releaseQuota(ctx context.Context, end End) {
	c := r.controller
	if len(r.tickets) == 0 {
		return
	}
	c.mu.Lock()
	delete(c.ticketed, r)
	c.mu.Unlock()
	for _, ticket := range r.tickets {
		switch {
		case end == Unused:
			_ = c.options.Quotas.Refund(ctx, ticket) // if this fails, the slot lapses and the count ages out
		case end == Settled && r.message.RootSlot == 0:
			c.freeSlot(ctx, ticket, freeSlotAttempts)
		}
	}
}

func (c *Controller) freeSlot(ctx context.Context, ticket store.Ticket, attempts int) {
	if err := c.options.Quotas.FreeSlot(ctx, ticket); errors.Is(err, store.ErrUnavailable) && attempts > 1 {
		time.AfterFunc(store.BeatInterval, func() { c.freeSlot(ctx, ticket, attempts-1) })
	}
}

// HoldSlots keeps the quota slots of this replica's turns from lapsing. It is called once a beat.
func (c *Controller) HoldSlots(ctx context.Context) {
	byAccount := map[string][]uint64{}
	c.mu.Lock()
	for r := range c.ticketed {
		for _, ticket := range r.tickets {
			byAccount[ticket.Account] = append(byAccount[ticket.Account], ticket.Slot)
		}
	}
	c.mu.Unlock()
	var holds sync.WaitGroup
	for account, slots := range byAccount {
		holds.Go(func() { _ = c.options.Quotas.Hold(ctx, account, slots) }) // the next beat tries again
	}
	holds.Wait()
}
