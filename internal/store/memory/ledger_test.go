package memory

import (
	"bytes"
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestOldMonthsAndIdleMetersAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := New(Options{}), store.DayOf(time.Now())
		useAs := func(tenant string) {
			caller := alice
			caller.Tenant = tenant
			ticket := store.Ticket{Account: store.UserAccount(caller), Nonce: 1}
			testkit.Must(s.Reserve(t.Context(), ticket, store.Quota{}))(t)
			testkit.Must(s.Charge(t.Context(), storetest.Charge(caller, store.DayOf(time.Now()))))(t)
			storetest.Is(t, s.FreeSlot(t.Context(), ticket), nil)
		}
		rows := func() []int { return []int{len(s.tenantMonths.rows), len(s.userMonths.rows), len(s.meters.rows)} }
		useAs("old")
		time.Sleep(time.Until(began.Expiry()) - time.Hour)
		useAs("new")
		storetest.Equal(t, rows(), []int{2, 2, 1})
		time.Sleep(time.Hour)
		useAs("new")
		storetest.Equal(t, rows(), []int{1, 1, 1})
		storetest.Equal(t, testkit.Must(s.LedgerTenants(t.Context()))(t), []string{"new"})
	})
}

func TestUsersPastTheLimitCountWithoutAName(t *testing.T) {
	s, today := New(Options{}), store.DayOf(time.Now())
	changing(s.tenantMonths, monthOf(alice, today).tenantMonth).Users = store.LedgerUsers - 1
	for i := range 3 {
		charge := storetest.Charge(alice, today)
		charge.User = strconv.Itoa(i)
		storetest.Equal(t, testkit.Must(s.Charge(t.Context(), charge))(t).Uncounted, i > 0)
	}
	calls := map[string]int64{}
	storetest.Is(t, s.ScanLedger(t.Context(), store.LedgerQuery{Tenant: alice.Tenant, From: today, To: today}, func(row *store.LedgerRow) error {
		calls[row.User] += row.Days[0].Calls
		return nil
	}), nil)
	storetest.Equal(t, calls, map[string]int64{"0": 1, store.Nameless: 2})
}

func TestAFullLedgerKeepsItsTotalsAndLosesTheOldestNamesFirst(t *testing.T) {
	const budget, users = 100_000, 60
	var logs bytes.Buffer
	s := New(Options{MaxBytes: budget, Shared: func() bool { return true }, Logger: slog.New(slog.NewTextHandler(&logs, nil))})
	thisMonth := store.DayOf(time.Now()).Month()
	lastMonth := (thisMonth - 1).Month()
	charge := func(tenant string, month store.Day, users int) {
		for i := range users {
			testkit.Must(s.Charge(t.Context(), storetest.Charge(task.Caller{Tenant: tenant, User: strconv.Itoa(i)}, month)))(t)
		}
	}
	callsAndNamed := func(tenant string, month store.Day) (counts [2]int64) {
		storetest.Is(t, s.ScanLedger(t.Context(), store.LedgerQuery{Tenant: tenant, From: month, To: month}, func(row *store.LedgerRow) error {
			counts[0] += row.Days[0].Calls
			if row.User != store.Nameless {
				counts[1]++
			}
			return nil
		}), nil)
		return counts
	}
	charge("busy", lastMonth, users)
	storetest.Equal(t, callsAndNamed("busy", lastMonth), [2]int64{users, users})
	charge("busy", thisMonth, users)
	storetest.Equal(t, callsAndNamed("busy", lastMonth), [2]int64{users, 0})
	storetest.Equal(t, callsAndNamed("busy", thisMonth), [2]int64{users, users})

	charge("busy", thisMonth, 100*users)
	charge("quiet", thisMonth, 3)
	storetest.Equal(t, callsAndNamed("busy", thisMonth)[0], 101*users)
	storetest.Equal(t, callsAndNamed("quiet", thisMonth), [2]int64{3, 3})
	if got := s.Bytes(); got < budget/3 || got > budget/2 {
		t.Errorf("the ledger counts for %d bytes, want nearly half of %d", got, budget)
	}
	storetest.Equal(t, bytes.Count(logs.Bytes(), []byte("the usage ledger is full")), 2)

	storetest.Is(t, s.AnonymizeUsage(t.Context(), store.Scope{Caller: task.Caller{Tenant: "busy"}, WholeTenant: true}), nil)
	if got := s.Bytes(); got > budget/20 {
		t.Errorf("after an erasure the ledger counts for %d bytes", got)
	}
}
