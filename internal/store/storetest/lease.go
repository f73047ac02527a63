package storetest

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

var leaseTests = map[string]func(t *testing.T, a, b Replica){
	"a forced claim fences and wakes the holder": func(t *testing.T, a, b Replica) {
		old := a.Start(Message(Alice, "chat", "1"))
		repeat := old.Next("2")
		old.Append("2")
		Is(t, ErrorOf(b.Claim(t.Context(), NewLease(old.Key), false)), store.ErrHeld)
		var taken *Turn
		a.AwaitWake(old.Key, func() { taken = b.Take(old.Key, true) })
		Is(t, ErrorOf(b.Claim(t.Context(), taken.Lease, false)), nil)

		Equal(t, old.Standing(), store.Standing{Lost: true})
		overwrite := old.Next("overwritten")
		overwrite.Whole = true
		Is(t, old.Try(overwrite), store.ErrFenced)
		Is(t, old.Try(repeat), store.ErrFenced)
		taken.Append("3")
		Equal(t, Log(a.Get(old.Key)), []string{"1", "2", "3"})
	},

	"a released turn is due at once and keeps its place": func(t *testing.T, a, b Replica) {
		first, second := a.Start(Message(Alice, "chat", "1")), a.Start(Message(Alice, "chat", "2"))
		third := a.Start(Message(Alice, "chat", "3"))
		first.release()
		Equal(t, first.Standing(), store.Standing{})
		Is(t, first.Try(first.Next("more")), store.ErrFenced)
		Is(t, ErrorOf(b.Admit(t.Context(), followUp(first, "4"))), store.ErrNotParked)
		orphans, err := b.Due(t.Context(), 10)
		Is(t, err, nil)
		Equal(t, orphans, []store.Orphan{{Key: first.Key, Agent: "helper", Overdue: max(orphans[0].Overdue, 0)}})

		second.release()
		first, second = b.Take(first.Key, false), b.Take(second.Key, false)
		Equal(t, b.Orphans(), nil)
		Equal(t, []bool{first.Standing().Runnable, second.Standing().Runnable, third.Standing().Runnable}, []bool{true, false, false})
		b.AwaitWake(second.Key, func() { first.Finish("done") })
	},

	"one of many claims wins": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		turn.release()
		var group sync.WaitGroup
		var won atomic.Int64
		for i := range 20 {
			group.Go(func() {
				if _, err := []Replica{a, b}[i%2].Claim(t.Context(), NewLease(turn.Key), false); err == nil {
					won.Add(1)
				}
			})
		}
		group.Wait()
		Equal(t, won.Load(), 1)
	},

	"a cancel reaches the holder and outlasts parking": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		a.AwaitWake(turn.Key, func() { Is(t, b.RequestCancel(t.Context(), turn.Key), nil) })
		Equal(t, turn.Standing(), store.Standing{Runnable: true, CancelRequested: true})
		Equal(t, b.Orphans(), nil)
		turn.Park(time.Hour)
		Equal(t, b.Orphans(), []task.Key{turn.Key})
		Equal(t, b.Get(turn.Key).CancelRequested, true)
	},

	"a cancel makes a parked task due and bars its follow-up": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1")).Park(time.Hour)
		Equal(t, b.Orphans(), nil)
		Is(t, ErrorOf(b.Claim(t.Context(), NewLease(turn.Key), false)), store.ErrHeld)
		Is(t, b.RequestCancel(t.Context(), turn.Key), nil)
		Is(t, ErrorOf(a.Admit(t.Context(), followUp(turn, "approve"))), store.ErrNotParked)
		Equal(t, b.Orphans(), []task.Key{turn.Key})
	},

	"a wait for input runs out": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1")).Park(50 * time.Millisecond)
		testkit.Eventually(t, "the task is due", func() bool { return slices.Contains(b.Orphans(), turn.Key) })
		b.Take(turn.Key, false)
		Is(t, ErrorOf(a.Admit(t.Context(), followUp(turn, "late"))), store.ErrNotParked)
	},

	"many leases are answered in order": func(t *testing.T, a, b Replica) {
		var leases []store.Lease
		var want []store.Standing
		for i := range 300 {
			turn := a.Start(Message(Alice, strconv.Itoa(i), "m"))
			standing := store.Standing{Runnable: true}
			switch i % 3 {
			case 1:
				turn.Token, standing = turn.Token^2, store.Standing{Lost: true}
			case 2:
				turn.release()
				standing = store.Standing{}
			}
			leases, want = append(leases, turn.Lease), append(want, standing)
		}
		standings, err := a.Renew(t.Context(), leases)
		Is(t, err, nil)
		Equal(t, standings, want)
		orphans, err := b.Due(t.Context(), 30)
		Is(t, err, nil)
		Equal(t, len(orphans), 30)
		if !slices.IsSortedFunc(orphans, func(x, y store.Orphan) int { return int(y.Overdue - x.Overdue) }) {
			t.Errorf("the longest overdue do not come first: %v", orphans)
		}
	},
}

var lapseTests = map[string]func(t *testing.T, a, b Replica){
	"a lease lapses unless it is renewed": func(t *testing.T, a, b Replica) {
		began := time.Now()
		kept, dropped := a.Start(Message(Alice, "kept", "m")), a.Start(Message(Alice, "dropped", "m"))
		testkit.Eventually(t, "only the dropped lease is due", func() bool {
			Equal(t, kept.Standing(), store.Standing{Runnable: true})
			return slices.Equal(b.Orphans(), []task.Key{dropped.Key})
		})
		// Stores keep whole milliseconds.
		testkit.Above(t, time.Since(began), ShortLease-2*time.Millisecond)
		testkit.Eventually(t, "the claim succeeds", func() bool {
			return ErrorOf(b.Claim(t.Context(), NewLease(dropped.Key), false)) == nil
		})
		Equal(t, dropped.Standing(), store.Standing{Lost: true})
	},

	"a lapsed lease is good until it is claimed": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		testkit.Eventually(t, "the lease lapses", func() bool { return slices.Contains(b.Orphans(), turn.Key) })
		turn.Append("2")
		testkit.Eventually(t, "a renewal makes it whole", func() bool {
			Equal(t, turn.Standing(), store.Standing{Runnable: true})
			return b.Orphans() == nil
		})
	},
}
