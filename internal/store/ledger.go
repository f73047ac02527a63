package store

import (
	"context"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/task"
)

const (
	// LedgerDays is how long usage is kept. It goes a month at a time, once all of that month is so old.
	LedgerDays = 400
	// LedgerUsers is how many users of one tenant are kept by name in a month. The rest count as Nameless.
	LedgerUsers = 100_000
	// LateChargeWindow is how long a store recognises a repeated charge, and one that an erasure has overtaken.
	LateChargeWindow = time.Hour
	// Nameless is the user of rows that have lost theirs. It is not UTF-8, so nobody has that name.
	Nameless = "\xff"
	// NanosPerUSD is the unit of money. Whole numbers add up to the same sum in any order.
	NanosPerUSD = 1e9
)

// Ledger counts what model calls use, by caller, agent, model and day. It lives apart from tasks and outlasts them.
type Ledger interface {
	// Charge counts a model call once, however often it is repeated, and returns what Spent then would.
	Charge(ctx context.Context, charge *Charge) (Spent, error)
	// Spent reads the totals that budgets are checked against.
	Spent(ctx context.Context, caller task.Caller, today Day) (Spent, error)
	// ScanLedger visits the rows that have use within the query's days, one at a time and in no order. Several rows
	// may have the same names. The visitor must not keep a row or call the store.
	ScanLedger(ctx context.Context, query LedgerQuery, visit func(*LedgerRow) error) error
	// LedgerTenants names the tenants that may have rows.
	LedgerTenants(ctx context.Context) ([]string, error)
	// AnonymizeUsage makes the rows of the scope's users Nameless, and forgets what each has Spent. The tenant's totals stay.
	// Later charges of turns that began before it are Nameless too. A conversation's scope changes nothing.
	AnonymizeUsage(ctx context.Context, scope Scope) error
}

// Day counts days since 1970, in UTC.
type Day int32

const secondsPerDay = 24 * 60 * 60

// DayOf is the day that a time falls in.
func DayOf(t time.Time) Day { return Day(t.Unix() / secondsPerDay) }

// Start is the day's midnight.
func (d Day) Start() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

func (d Day) String() string { return d.Start().Format(time.DateOnly) }

// Month is the first day of d's month.
func (d Day) Month() Day { return d - Day(d.Start().Day()-1) }

// NextMonth is the first day of the month after d's.
func (d Day) NextMonth() Day { return (d.Month() + 31).Month() }

// Expiry is when the usage of d's month is dropped.
func (d Day) Expiry() time.Time { return (d.NextMonth() + LedgerDays).Start() }

// OldestMonth is the first day whose usage is still kept.
func OldestMonth(now time.Time) Day { return (DayOf(now) - LedgerDays).Month() }

// Counts are what some model calls used. Input includes CachedInput.
type Counts struct {
	Calls       int64 `json:"calls"`
	Input       int64 `json:"input"`
	CachedInput int64 `json:"cachedInput,omitzero"`
	Output      int64 `json:"output"`
	Nanos       int64 `json:"nanos,omitzero"`
}

// Add counts more calls.
func (c *Counts) Add(more Counts) {
	c.Calls += more.Calls
	c.Input += more.Input
	c.CachedInput += more.CachedInput
	c.Output += more.Output
	c.Nanos += more.Nanos
}

// DayCounts are the counts of one day.
type DayCounts struct {
	Day Day `json:"day"`
	Counts
}

// Charge is one model call.
type Charge struct {
	task.Caller
	Agent, Model string
	DayCounts
	// Began is when the call's turn did.
	Began time.Time
	Serial
}

// Serial tells a charge from its repeats. A series has one charge in flight at a time, each with a higher Number,
// so a store need remember only the last.
type Serial struct{ Series, Number uint64 }

// Spent is what a tenant has used, and one of its users.
type Spent struct {
	Tenant, User Spend
	// Uncounted says that the ledger has no room for this user in this month, so User will stay zero.
	Uncounted bool
}

// Spend is an amount for each period that can have a limit.
type Spend struct {
	TokensToday int64 `json:"tokensToday"`
	NanosToday  int64 `json:"nanosToday"`
	NanosMonth  int64 `json:"nanosMonth"`
}

// LedgerQuery selects a tenant's rows from one day to another, both included.
type LedgerQuery struct {
	Tenant string
	// User is nil for all.
	User     *string
	From, To Day
}

// Offer takes out of a row what the query does not select, and visits it if anything is left.
func (q *LedgerQuery) Offer(row *LedgerRow, visit func(*LedgerRow) error) error {
	row.Days = slices.DeleteFunc(row.Days, func(used DayCounts) bool { return used.Day < q.From || used.Day > q.To })
	if len(row.Days) == 0 || q.User != nil && row.User != *q.User {
		return nil
	}
	return visit(row)
}

// LedgerRow is what a user has used of one agent's model.
type LedgerRow struct {
	User, Agent, Model string
	Days               []DayCounts
}
