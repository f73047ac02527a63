package store

import (
	"context"
	"encoding/hex"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/task"
)

// RateWindow is the span in which Quota.PerMinute turns are admitted, counted in whole seconds.
const RateWindow = time.Minute

// Quotas count the turns of each account, which is a tenant's name or a UserAccount. They live apart from
// tasks, so a reservation cannot join the atomic step of an admission: it is made first, and refunded if no turn
// comes of it.
type Quotas interface {
	// Reserve counts a turn and takes a slot, or says which limit is in the way. If the slot is taken
	// already, the message is being retried: it is granted and nothing more is counted.
	Reserve(ctx context.Context, ticket Ticket, quota Quota) (Denial, error)
	// Refund undoes a Reserve, once every ticket for its slot has been refunded.
	Refund(ctx context.Context, ticket Ticket) error
	// Hold keeps slots for another LeaseTTL, and takes back those that lapsed but were not freed. A store whose only
	// replica dies with it need not let slots lapse.
	Hold(ctx context.Context, account string, slots []uint64) error
	// FreeSlot frees the slot of a turn that has ended.
	FreeSlot(ctx context.Context, ticket Ticket) error
	// Usage reads an account's counts.
	Usage(ctx context.Context, account string) (Usage, error)
}

// UserAccount is the account of one user. It does not hold the user's name, and no tenant's name has a slash.
func UserAccount(caller task.Caller) string {
	sum := task.Digest(caller.User)
	return caller.Tenant + "/" + hex.EncodeToString(sum[:16])
}

// TenantOf is the tenant that an account belongs to.
func TenantOf(account string) string {
	tenant, _, _ := strings.Cut(account, "/")
	return tenant
}

// Ticket names one request's part of an account's quota.
type Ticket struct {
	Account string
	// Slot stands for the message, and is the same for its retries.
	Slot uint64
	// Nonce is random. It makes a repeated call harmless.
	Nonce uint64
}

// Quota is an account's limits. Zero is no limit.
type Quota struct {
	PerMinute, Concurrent int64
}

// Limit names a member of a Quota.
type Limit int

// The limits, in the order in which they are checked.
const (
	Granted Limit = iota
	RateLimit
	ConcurrencyLimit
)

// Denial is the answer to Reserve. Its zero value grants.
type Denial struct {
	Limit Limit
	// RetryAfter is when the limit makes room, or 0 if that is not known.
	RetryAfter time.Duration
}

// Usage is an account's turns: those of the last RateWindow, and those running now.
type Usage struct {
	Turns, Running int64
}
