package store

import (
	"context"
	"time"
)

// RateWindow is the span in which Quota.PerMinute turns are admitted, counted in whole seconds.
const RateWindow = time.Minute

// Quotas count what each tenant uses. They live apart from its tasks, so a reservation cannot join the
// atomic step of an admission: it is made first, and refunded if no turn comes of it.
type Quotas interface {
	// Reserve counts a turn and takes a slot, or says which limit is in the way. If the slot is taken
	// already, the message is being retried: it is granted and nothing more is counted.
	Reserve(ctx context.Context, ticket Ticket, quota Quota) (Denial, error)
	// Refund undoes a Reserve, once every ticket for its slot has been refunded.
	Refund(ctx context.Context, ticket Ticket) error
	// Hold keeps slots for another LeaseTTL, and takes back those that lapsed but were not settled.
	// A store whose only replica dies with it need not let slots lapse.
	Hold(ctx context.Context, tenant string, slots []uint64) error
	// Settle adds tokens to the day's count and, unless the turn goes on elsewhere, frees the slot.
	Settle(ctx context.Context, ticket Ticket, tokens int64, goesOn bool) error
	// Usage reads a tenant's counts.
	Usage(ctx context.Context, tenant string) (Usage, error)
}

// Ticket names one request's claim on a tenant's quota.
type Ticket struct {
	Tenant string
	// Slot stands for the message, and is the same for its retries.
	Slot uint64
	// Nonce is random. It makes a repeated call harmless.
	Nonce uint64
}

// Quota is a tenant's limits. Zero is no limit.
type Quota struct {
	PerMinute, Concurrent, TokensPerDay int64
}

// Limit names a member of a Quota.
type Limit int

// The limits, in the order in which they are checked.
const (
	Granted Limit = iota
	TokenLimit
	RateLimit
	ConcurrencyLimit
)

// Denial is the answer to Reserve. Its zero value grants.
type Denial struct {
	Limit Limit
	// RetryAfter is when the limit makes room, or 0 if that is not known.
	RetryAfter time.Duration
}

// Usage is what a tenant has used: in the last RateWindow, now, and since midnight UTC.
type Usage struct {
	Turns, Running, Tokens int64
}
