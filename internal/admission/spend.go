package admission

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
)

const (
	// chargePatience is how long a failed charge is tried again. It is well within store.LateChargeWindow, so that a
	// repeat never counts twice.
	chargePatience = store.LateChargeWindow / 2
	// mostPerCall keeps a provider's absurd count from overflowing a sum.
	mostPerCall = 1e14
)

var errTenantGone = &content.Failure{Reason: "The tenant was removed while the turn was queued."}

// charges are those that a replica has on their way to the ledger.
type charges struct {
	// mu guards idle, which has the last serial of each series with no charge in flight, and late.
	mu   sync.Mutex
	idle []store.Serial
	// late counts the charges that are being repeated, and caughtUp is closed when it falls to 0.
	late     int
	caughtUp chan struct{}
	closed   bool
}

func (c *charges) takeSerial() store.Serial {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := store.Serial{Series: rand.Uint64()}
	if n := len(c.idle); n > 0 {
		last, c.idle = c.idle[n-1], c.idle[:n-1]
	}
	return store.Serial{Series: last.Series, Number: last.Number + 1}
}

func (c *charges) returnSerial(serial store.Serial) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, serial)
}

// delay counts one more late charge, unless the replica has closed, and reports whether it is the only one.
func (c *charges) delay() (delayed, first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return false, false
	}
	c.late++
	return true, c.late == 1
}

// catchUp notes that so many charges are no longer late.
func (c *charges) catchUp(done int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.late -= done
	if c.late == 0 && c.caughtUp != nil {
		close(c.caughtUp)
		c.caughtUp = nil
	}
}

// Close waits, no longer than ctx lasts, for the charges that an outage of the store has delayed.
func (c *Controller) Close(ctx context.Context) {
	caughtUp := make(chan struct{})
	c.charges.mu.Lock()
	c.charges.caughtUp = caughtUp
	c.charges.mu.Unlock()
	c.charges.catchUp(0)
	select {
	case <-caughtUp:
	case <-ctx.Done():
	}
	c.charges.mu.Lock()
	defer c.charges.mu.Unlock()
	c.charges.closed = true
}

// charge tries once, and goes on in the background while the store is away.
func (c *Controller) charge(ctx context.Context, charge *store.Charge, giveUp time.Time) (store.Spent, error) {
	spent, err := c.options.Ledger.Charge(ctx, charge)
	var delayed, first bool
	if errors.Is(err, store.ErrUnavailable) && time.Now().Before(giveUp) {
		delayed, first = c.charges.delay()
	}
	if first {
		c.options.Logger.WarnContext(ctx, "the usage ledger cannot be written, so charges wait on this replica", "error", err)
	}
	if delayed {
		time.AfterFunc(store.BeatInterval, func() {
			defer c.charges.catchUp(1)
			_, _ = c.charge(ctx, charge, giveUp) // it logs its own failure
		})
		return spent, err
	}
	c.charges.returnSerial(charge.Serial)
	if err != nil {
		c.options.Logger.WarnContext(ctx, "a model call may be missing from the usage ledger", "tenant", charge.Tenant, "agent", charge.Agent,
			"tokens", charge.Input+charge.Output, "usd", float64(charge.Nanos)/store.NanosPerUSD, "error", err)
	}
	return spent, err
}

// Note keeps what a model call used for the next Charge. began is when the call's turn began.
func (r *Reservation) Note(agent string, used *task.ModelUsage, began time.Time) {
	if r.controller.options.Ledger == nil || used.Total() == 0 {
		return
	}
	bounded := func(n int64) int64 { return min(max(n, 0), mostPerCall) }
	charge := &store.Charge{Caller: r.message.Caller, Agent: agent, Model: used.Model, Began: began}
	charge.Day, charge.Counts = store.DayOf(time.Now()), store.Counts{
		Calls: 1, Input: bounded(used.Input), CachedInput: bounded(used.CachedInput), Output: bounded(used.Output),
		Nanos: bounded(nanos(min(used.USD, mostPerCall/store.NanosPerUSD))),
	}
	r.notedMu.Lock()
	defer r.notedMu.Unlock()
	r.noted = append(r.noted, charge)
}

func nanos(usd float64) int64 { return int64(math.Round(usd * store.NanosPerUSD)) }

// Charge writes the noted calls to the ledger, so that other turns see them and a crash loses none. It returns
// the ledger's last answer, or nil if there is none.
func (r *Reservation) Charge(ctx context.Context) (latest *store.Spent) {
	r.notedMu.Lock()
	noted := r.noted
	r.noted = nil
	r.notedMu.Unlock()
	for _, charge := range noted {
		charge.Serial = r.controller.charges.takeSerial()
		if spent, err := r.controller.charge(ctx, charge, time.Now().Add(chargePatience)); err == nil {
			latest = &spent
		}
	}
	return latest
}

// Exhausted is Charge that reports whether the caller has reached a limit on tokens or dollars.
func (r *Reservation) Exhausted(ctx context.Context) bool {
	latest := r.Charge(ctx)
	limit, _ := r.spendLimit(ctx, r.controller.options.Directory.Load().Tenant(r.message.Tenant), latest) // while the store is away no step starts anyway
	return limit != nil
}

// Recheck is for a turn that has waited in its conversation's queue. Its error is the turn's failure.
func (r *Reservation) Recheck(ctx context.Context) error {
	tenant := r.controller.options.Directory.Load().Tenant(r.message.Tenant)
	if tenant == nil {
		return errTenantGone
	}
	if limit, _ := r.spendLimit(ctx, tenant, nil); limit != nil { // while the store is away the turn cannot start anyway
		return &content.Failure{Kind: content.Exhausted, Reason: "The " + limit.whose + " reached its quota of " + limit.setting + " while the turn was queued."}
	}
	return nil
}

// spendLimit returns the limit on tokens or dollars that is in the way, or nil. It reads what was spent if it is not given.
func (r *Reservation) spendLimit(ctx context.Context, tenant *tenancy.Tenant, spent *store.Spent) (*reached, error) {
	ledger := r.controller.options.Ledger
	if ledger == nil || tenant == nil {
		return nil, nil
	}
	own := tenant.QuotasOf(r.message.User)
	if !tenant.LimitsSpend() && !own.LimitsSpend() {
		return nil, nil
	}
	now := time.Now()
	if spent == nil {
		read, err := ledger.Spent(ctx, r.message.Caller, store.DayOf(now))
		if err != nil {
			return nil, err
		}
		spent = &read
	}
	ofTenant, ofUser := firstReached("tenant", tenant.Quotas, spent.Tenant, now), firstReached("user", own, spent.User, now)
	if spent.Uncounted && own.LimitsSpend() { // their budget would never run out
		ofUser = &reached{"tenant", "users a month in the usage ledger", store.DayOf(now).NextMonth().Start().Sub(now)}
	}
	if ofTenant == nil || ofUser != nil && ofUser.retryAfter > ofTenant.retryAfter {
		return ofUser, nil
	}
	return ofTenant, nil
}

// firstReached looks at the month first, since that is the longer wait.
func firstReached(whose string, quotas config.Quotas, spent store.Spend, now time.Time) *reached {
	today := store.DayOf(now)
	switch untilTomorrow := (today + 1).Start().Sub(now); {
	case quotas.USDPerMonth > 0 && spent.NanosMonth >= nanos(quotas.USDPerMonth):
		return &reached{whose, "usd_per_month", today.NextMonth().Start().Sub(now)}
	case quotas.USDPerDay > 0 && spent.NanosToday >= nanos(quotas.USDPerDay):
		return &reached{whose, "usd_per_day", untilTomorrow}
	case quotas.TokensPerDay > 0 && spent.TokensToday >= quotas.TokensPerDay:
		return &reached{whose, "tokens_per_day", untilTomorrow}
	}
	return nil
}
