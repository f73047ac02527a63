package memory

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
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
		testkit.Must(s.Charge(t.Context(), charge))(t)
	}
	calls := map[string]int64{}
	storetest.Is(t, s.ScanLedger(t.Context(), store.LedgerQuery{Tenant: alice.Tenant, From: today, To: today}, func(row *store.LedgerRow) error {
		calls[row.User] += row.Days[0].Calls
		return nil
	}), nil)
	storetest.Equal(t, calls, map[string]int64{"0": 1, store.Nameless: 2})
}
