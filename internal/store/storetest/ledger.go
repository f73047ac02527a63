package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

// Charge is a call of 30 tokens and 1,000 nanodollars, in a series of its own.
func Charge(caller task.Caller, day store.Day) *store.Charge {
	return &store.Charge{
		Caller: caller, Agent: "helper", Model: "small", Began: time.Now(), Serial: store.Serial{Series: rand.Uint64(), Number: 1},
		DayCounts: store.DayCounts{Day: day, Counts: calls(1)},
	}
}

func calls(n int64) store.Counts {
	return store.Counts{Calls: n, Input: 20 * n, CachedInput: 5 * n, Output: 10 * n, Nanos: 1000 * n}
}

func spend(today, month int64) store.Spend {
	return store.Spend{TokensToday: 30 * today, NanosToday: 1000 * today, NanosMonth: 1000 * month}
}

func charge(t *testing.T, s store.Store, c *store.Charge) store.Spent {
	t.Helper()
	return testkit.Must(s.Charge(t.Context(), c))(t)
}

// byUser adds up the rows that a query selects.
func byUser(t *testing.T, s store.Store, query store.LedgerQuery) map[string]store.Counts {
	t.Helper()
	sums := map[string]store.Counts{}
	Is(t, s.ScanLedger(t.Context(), query, func(row *store.LedgerRow) error {
		sum := sums[row.User]
		for _, used := range row.Days {
			sum.Add(used.Counts)
		}
		sums[row.User] = sum
		return nil
	}), nil)
	return sums
}

func allDays(tenant string) store.LedgerQuery {
	return store.LedgerQuery{Tenant: tenant, From: store.OldestMonth(time.Now()), To: store.DayOf(time.Now())}
}

// lastMonth is the first day of a month that is all in the past.
func lastMonth() store.Day { return (store.DayOf(time.Now()).Month() - 1).Month() }

var colleague = task.Caller{Tenant: Alice.Tenant, User: "bob"}

var ledgerTests = map[string]func(*testing.T, store.Store, store.Store){
	"a repeated charge counts once, even after a later one": func(t *testing.T, a, b store.Store) {
		first := Charge(Alice, lastMonth())
		second := *first
		second.Number++
		for i, c := range []*store.Charge{first, first, &second, first, &second} {
			want := []int64{1, 1, 2, 2, 2}[i]
			Equal(t, charge(t, a, c), store.Spent{Tenant: spend(want, want), User: spend(want, want)})
		}
		Equal(t, byUser(t, b, allDays("acme")), map[string]store.Counts{"alice": calls(2)})
	},
	"totals start again with the day and the month": func(t *testing.T, a, b store.Store) {
		day := lastMonth()
		charge(t, a, Charge(Alice, day-1))
		Equal(t, charge(t, a, Charge(Alice, day)), store.Spent{Tenant: spend(1, 1), User: spend(1, 1)})
		Equal(t, charge(t, b, Charge(colleague, day+1)), store.Spent{Tenant: spend(1, 2), User: spend(1, 1)})
		charge(t, a, Charge(colleague, day)) // delayed past midnight
		Equal(t, testkit.Must(b.Spent(t.Context(), Alice, day+1))(t), store.Spent{Tenant: spend(1, 3), User: spend(0, 1)})
		Equal(t, testkit.Must(b.Spent(t.Context(), colleague, day.NextMonth()))(t), store.Spent{})
		Equal(t, testkit.Must(b.Spent(t.Context(), task.Caller{Tenant: "other", User: "alice"}, day))(t), store.Spent{})
		Equal(t, byUser(t, b, store.LedgerQuery{Tenant: "acme", From: day - 1, To: day}), map[string]store.Counts{"alice": calls(2), "bob": calls(1)})
		Equal(t, byUser(t, b, store.LedgerQuery{Tenant: "acme", User: &colleague.User, From: day, To: day + 1}), map[string]store.Counts{"bob": calls(2)})
		Equal(t, byUser(t, b, store.LedgerQuery{Tenant: "acme", User: new("nobody"), From: day, To: day}), nil)
	},
	"usage is kept for 400 days, under any names": func(t *testing.T, a, b store.Store) {
		c := Charge(task.Caller{Tenant: "{a}:b", User: "3:x\x00é"}, store.DayOf(time.Now())-store.LedgerDays)
		c.Agent, c.Model = "1:team/worker", "llama3:8b"
		charge(t, a, c)
		charge(t, a, Charge(Alice, lastMonth()))
		var rows []store.LedgerRow
		Is(t, b.ScanLedger(t.Context(), allDays(c.Tenant), func(row *store.LedgerRow) error {
			rows = append(rows, store.LedgerRow{User: row.User, Agent: row.Agent, Model: row.Model, Days: slices.Clone(row.Days)})
			return nil
		}), nil)
		Equal(t, rows, []store.LedgerRow{{User: c.User, Agent: c.Agent, Model: c.Model, Days: []store.DayCounts{c.DayCounts}}})
		Equal(t, slices.Sorted(slices.Values(testkit.Must(b.LedgerTenants(t.Context()))(t))), []string{"acme", c.Tenant})
	},
	"racing replicas lose no charge, and a tenant's erasure no total": func(t *testing.T, a, b store.Store) {
		want := map[string]store.Counts{}
		var racers sync.WaitGroup
		for i := range 200 {
			caller := task.Caller{Tenant: "acme", User: fmt.Sprint("user ", i/2)}
			want[caller.User] = calls(2)
			racers.Go(func() {
				if _, err := []store.Store{a, b}[i%2].Charge(t.Context(), Charge(caller, lastMonth())); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		Equal(t, byUser(t, a, allDays("acme")), want)
		late := Charge(Alice, lastMonth())
		late.Began = late.Began.Add(-time.Second)
		Is(t, b.AnonymizeUsage(t.Context(), store.Scope{Caller: task.Caller{Tenant: "acme"}, WholeTenant: true}), nil)
		Equal(t, charge(t, a, late).Tenant, spend(201, 201))
		Equal(t, byUser(t, a, allDays("acme")), map[string]store.Counts{store.Nameless: calls(201)})
	},
	"an erased user's rows lose the name and keep their totals": func(t *testing.T, a, b store.Store) {
		day := lastMonth()
		late := Charge(Alice, day)
		late.Began = late.Began.Add(-time.Second)
		for _, c := range []*store.Charge{Charge(Alice, day-100), Charge(Alice, day), Charge(Alice, day+1), Charge(colleague, day), Charge(namesake, day)} {
			charge(t, a, c)
		}
		for range 2 {
			Is(t, b.AnonymizeUsage(t.Context(), store.Scope{Caller: Alice}), nil)
		}
		Is(t, b.AnonymizeUsage(t.Context(), store.Scope{Caller: colleague, ContextID: "one"}), nil)
		Equal(t, charge(t, a, late), store.Spent{Tenant: spend(1, 4)})
		Equal(t, byUser(t, a, allDays("acme")), map[string]store.Counts{store.Nameless: calls(4), "bob": calls(1)})
		Equal(t, byUser(t, a, store.LedgerQuery{Tenant: "acme", From: day + 1, To: day + 1}), map[string]store.Counts{store.Nameless: calls(1)})
		Equal(t, byUser(t, a, allDays("other")), map[string]store.Counts{"alice": calls(1)})
		back := Charge(Alice, day)
		back.Began = back.Began.Add(time.Second)
		Equal(t, charge(t, a, back).User, spend(1, 1))
	},
}
