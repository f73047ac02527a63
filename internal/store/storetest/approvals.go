package storetest

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

// refer adds an approval of a task, whose call is its name.
func (r Replica) refer(key task.Key, name string, unstored bool, keep time.Duration) *store.Approval {
	r.t.Helper()
	approval := &store.Approval{Key: key, ID: string(key.ChildID(name)), Call: []byte(name), ApprovalTerms: store.ApprovalTerms{
		Agent: "helper", Groups: []string{"oncall"}, Asked: 1, Expires: 2, Unstored: unstored,
	}}
	Is(r.t, r.PutApproval(r.t.Context(), approval, keep), nil)
	return approval
}

func (r Replica) approvalIDs(tenant string) (ids []string) {
	r.t.Helper()
	for _, approval := range testkit.Must(r.ListApprovals(r.t.Context(), tenant))(r.t) {
		Equal(r.t, approval.Call, nil)
		ids = append(ids, approval.ID)
	}
	return ids
}

func unstoredTask(caller task.Caller) task.Key { return Message(caller, "chat", "m").Key }

var approvalTests = map[string]func(*testing.T, Replica, Replica){
	"an approval is its tenant's alone, and keeps its first call": func(t *testing.T, a, b Replica) {
		approval := a.refer(unstoredTask(task.Caller{Tenant: "acme", User: "not UTF-8 \xff"}), "one", true, time.Hour)
		other := *approval
		other.Call = []byte("another call")
		Is(t, a.PutApproval(t.Context(), &other, time.Hour), nil)
		Equal(t, testkit.Must(b.Approval(t.Context(), "acme", approval.ID))(t), approval)
		Equal(t, b.approvalIDs("acme"), []string{approval.ID})

		other.Tenant = "globex"
		Equal(t, b.approvalIDs("globex"), nil)
		Is(t, ErrorOf(b.Approval(t.Context(), "globex", approval.ID)), store.ErrNotFound)
		Is(t, ErrorOf(b.Approval(t.Context(), "acme", "no id")), store.ErrNotFound)
		Is(t, b.Decide(t.Context(), &other, []byte("yes")), store.ErrNotFound)
		Equal(t, testkit.Must(a.Ruling(t.Context(), "acme", approval.ID, time.Hour))(t), nil)
	},
	"one of many rulings wins, and makes the task due": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "c", "m"))
		approval := a.refer(turn.Key, "one", false, time.Hour)
		turn.Suspend()
		errs := make([]error, 20)
		var deciding sync.WaitGroup
		for i := range errs {
			deciding.Go(func() { errs[i] = []Replica{a, b}[i%2].Decide(t.Context(), approval, []byte(strconv.Itoa(i))) })
		}
		deciding.Wait()
		ruling := testkit.Must(a.Ruling(t.Context(), "acme", approval.ID, time.Hour))(t)
		for i, err := range errs {
			if won := strconv.Itoa(i) == string(ruling); won && err != nil || !won && !errors.Is(err, store.ErrNotFound) {
				t.Errorf("ruling %d got %v, and %q is kept", i, err, ruling)
			}
		}
		Is(t, b.Decide(t.Context(), approval, ruling), nil)
		Equal(t, testkit.Must(b.Approval(t.Context(), "acme", approval.ID))(t).Call, nil)
		Equal(t, b.Orphans(), []task.Key{turn.Key})
	},
	"a ruling that comes while the task is held is not lost": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "c", "m"))
		Is(t, b.Decide(t.Context(), a.refer(turn.Key, "one", false, time.Hour), []byte("yes")), nil)
		turn.Suspend()
		Equal(t, b.Orphans(), []task.Key{turn.Key})
	},
	"nothing is decided for a task that is over": func(t *testing.T, a, b Replica) {
		finished, canceled := a.Start(Message(Alice, "c", "m")).Finish("done"), a.Start(Message(Alice, "d", "m"))
		Is(t, a.RequestCancel(t.Context(), canceled.Key), nil)
		for _, key := range []task.Key{finished.Key, canceled.Key} {
			Is(t, b.Decide(t.Context(), a.refer(key, "one", false, time.Hour), []byte("yes")), store.ErrNotFound)
		}
	},
	"nothing is decided or added for a task that was erased": func(t *testing.T, a, b Replica) {
		approval := a.refer(a.Start(Message(Alice, "c", "m")).Key, "one", false, time.Hour)
		b.Erased(store.Scope{Caller: Alice})
		Is(t, b.Decide(t.Context(), approval, []byte("yes")), store.ErrNotFound)
		Is(t, store.EraseApprovals(t.Context(), b, store.Scope{Caller: Alice}), nil)
		Is(t, a.PutApproval(t.Context(), approval, time.Hour), store.ErrFenced)
	},
	"a long list has each approval once": func(t *testing.T, a, b Replica) {
		ids := make([]string, 700)
		var adding sync.WaitGroup
		for i := range ids {
			adding.Go(func() { ids[i] = a.refer(unstoredTask(Alice), strconv.Itoa(i), true, time.Hour).ID })
		}
		adding.Wait()
		Equal(t, slices.Sorted(slices.Values(b.approvalIDs("acme"))), slices.Sorted(slices.Values(ids)))
	},
	"an approval lapses unless it is kept": func(t *testing.T, a, b Replica) {
		key := unstoredTask(Alice)
		kept, lapsing := a.refer(key, "kept", true, time.Hour), a.refer(key, "lapsing", true, time.Hour)
		Is(t, ErrorOf(a.Ruling(t.Context(), "acme", lapsing.ID, time.Millisecond)), nil)
		testkit.Eventually(t, "the lapse", func() bool { return len(b.approvalIDs("acme")) == 1 })
		Is(t, b.Decide(t.Context(), lapsing, []byte("yes")), store.ErrNotFound)
		Is(t, ErrorOf(a.Ruling(t.Context(), "acme", lapsing.ID, time.Hour)), store.ErrNotFound)
		Is(t, b.Decide(t.Context(), kept, []byte("yes")), nil)
	},
	"a caller's approvals are erased, decided or not": func(t *testing.T, a, b Replica) {
		a.refer(unstoredTask(Alice), "open", true, time.Hour)
		Is(t, a.Decide(t.Context(), a.refer(unstoredTask(Alice), "decided", true, time.Hour), []byte("no")), nil)
		bobs := a.refer(unstoredTask(task.Caller{Tenant: "acme", User: "bob"}), "open", true, time.Hour)
		Is(t, store.EraseApprovals(t.Context(), b, store.Scope{Caller: Alice}), nil)
		Equal(t, a.approvalIDs("acme"), []string{bobs.ID})
	},
}
