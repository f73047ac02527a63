package gateway

import (
	"context"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
)

// intruded is a store in which, just before each of some erasures, Alice's task is admitted, charged and referred.
type intruded struct {
	storetest.Replica
	t     *testing.T
	times int
}

func (s *intruded) Erase(ctx context.Context, scope store.Scope) (int, error) {
	if s.times > 0 {
		s.times--
		time.Sleep(time.Millisecond) // the bubble's clock stands still otherwise
		key := s.Start(storetest.Message(storetest.Alice, "late", "m")).Key
		testkit.Must(s.Charge(ctx, storetest.Charge(key.Caller, store.DayOf(time.Now()))))(s.t)
		storetest.Is(s.t, s.PutApproval(ctx, &store.Approval{Key: key, ID: string(key.ChildID("call"))}, time.Hour), nil)
	}
	return s.Replica.Erase(ctx, scope)
}

func TestATaskAdmittedDuringAnErasureLeavesNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r rig) {
		r.Store = &intruded{storetest.NewReplica(t, r.Store), t, 2}
		storetest.Equal(t, testkit.Must(r.erase(t.Context(), r.call("acme"), store.Scope{Caller: storetest.Alice}))(t), 2)
		storetest.Equal(t, testkit.Must(r.Store.ListApprovals(t.Context(), "acme"))(t), nil)
		calls, today := map[string]int64{}, store.DayOf(time.Now())
		storetest.Is(t, r.Store.ScanLedger(t.Context(), store.LedgerQuery{Tenant: "acme", From: today, To: today}, func(row *store.LedgerRow) error {
			calls[row.User] += row.Days[0].Calls
			return nil
		}), nil)
		storetest.Equal(t, calls, map[string]int64{store.Nameless: 2})
	})
}

func TestAnErasureThatCannotCatchUpSaysSo(t *testing.T) {
	withRig(t, func(t *testing.T, r rig) {
		r.Store = &intruded{storetest.NewReplica(t, r.Store), t, eraseRounds}
		_, err := r.erase(t.Context(), r.call("acme"), store.Scope{Caller: storetest.Alice})
		wantError(t, err, errStillSending)
	})
}
