package memory_test

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(_ *testing.T, leaseTTL time.Duration) (store.Store, store.Store) {
		s := memory.New(memory.Options{LeaseTTL: leaseTTL})
		return s, s
	})
}

// A budget holds ten of these with their bookkeeping and a new task's headroom, and not eleven.
const (
	largeBytes = 128 << 10
	budget     = 10*largeBytes + largeBytes/2
)

var (
	large = strings.Repeat("x", largeBytes)
	acme  = task.Caller{Tenant: "acme"}
	small = task.Caller{Tenant: "small"}
)

func largeMessage(caller task.Caller, contextID string) *store.Admission {
	message := storetest.Message(caller, contextID, "large")
	message.Chunk = []byte(large)
	return message
}

func present(t *testing.T, s store.Store, turns ...*storetest.Turn) (found []bool) {
	for _, turn := range turns {
		found = append(found, storetest.ErrorOf(s.Read(t.Context(), turn.Key)) == nil)
	}
	return found
}

func TestDropsTheLongestIdleOfTheTenantHoldingMost(t *testing.T) {
	s := memory.New(memory.Options{MaxBytes: budget})
	r := storetest.NewReplica(t, s)
	oldest := r.Start(largeMessage(small, "chat")).Finish(large)
	running, parked := r.Start(largeMessage(acme, "running")), r.Start(largeMessage(acme, "parked")).Park(time.Hour)
	var turns []*storetest.Turn
	for i := range 7 {
		turns = append(turns, r.Start(largeMessage(task.Caller{Tenant: "acme", User: strconv.Itoa(i)}, "chat")).Finish(large))
	}
	r.Start(storetest.Message(turns[0].Caller, "chat", "again")).Finish("short")
	storetest.Equal(t, s.Evicted(), 0)

	r.Start(largeMessage(small, "another"))
	storetest.Equal(t, present(t, s, oldest, running, parked, turns[0], turns[1], turns[2]), []bool{true, true, true, true, false, true})
	storetest.Equal(t, s.Evicted(), 1)
	testkit.AtMost(t, s.Bytes(), budget)
	storetest.Equal(t, r.Page(store.Query{Caller: turns[1].Caller, Limit: 1}), &store.Page{})

	// The dropped conversation starts again, and making room spares the one being continued.
	again := largeMessage(turns[1].Caller, "chat")
	again.MessageID = "again"
	storetest.Equal(t, r.Start(again).Ordinal, 0)
	next := largeMessage(turns[3].Caller, "chat")
	next.MessageID = "next"
	storetest.Equal(t, r.Start(next).Ordinal, 1)
	storetest.Equal(t, present(t, s, turns[2:6]...), []bool{false, true, false, true})
}

func TestRefusesWhenNothingMayBeDropped(t *testing.T) {
	s := memory.New(memory.Options{MaxBytes: budget})
	r := storetest.NewReplica(t, s)
	other := r.Start(largeMessage(small, "chat")).Finish(large)
	var running *storetest.Turn
	for i := range 8 {
		running = r.Start(largeMessage(acme, strconv.Itoa(i)))
	}
	held := s.Bytes()
	storetest.Is(t, storetest.ErrorOf(s.Admit(t.Context(), largeMessage(acme, "one more"))), store.ErrFull)
	hopeless := largeMessage(small, "hopeless")
	hopeless.Chunk = make([]byte, 3*largeBytes)
	storetest.Is(t, storetest.ErrorOf(s.Admit(t.Context(), hopeless)), store.ErrFull)
	storetest.Equal(t, s.Bytes(), held)

	running.Finish(large + large)
	storetest.Equal(t, present(t, s, other, running), []bool{true, true})
	r.Start(largeMessage(acme, "one more"))
	storetest.Equal(t, present(t, s, other, running), []bool{true, false})
}

func TestDroppingLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fresh, used := memory.New(memory.Options{}), memory.New(memory.Options{MaxBytes: budget})
		r := storetest.NewReplica(t, used)
		for i := range 200 {
			turn := r.Start(storetest.Message(task.Caller{Tenant: "acme", User: strconv.Itoa(i % 4)}, strconv.Itoa(i%8), strconv.Itoa(i)))
			hook := &store.Hook{Lease: turn.Lease, ID: "h", State: "waiting"}
			storetest.Is(t, used.PutHook(t.Context(), hook, 0), nil)
			turn.Append("text")
			turn.Finish("done")
			hook.State = "done"
			storetest.Is(t, used.SaveHook(t.Context(), hook, store.Never, true), nil)
		}
		filler := storetest.Message(acme, "chat", "m")
		filler.Chunk = make([]byte, budget-1500)
		storetest.Is(t, storetest.ErrorOf(used.Admit(t.Context(), filler)), store.ErrFull)
		time.Sleep(memory.ReceiptGuarantee + time.Minute)
		r.Start(filler)
		storetest.NewReplica(t, fresh).Start(filler)
		storetest.Equal(t, used.Evicted(), 8)
		storetest.Equal(t, used.Bytes(), fresh.Bytes())
	})
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// It is not parallel, since it measures the whole heap.
func TestBytesFollowTheHeap(t *testing.T) {
	const tasks = 20_000
	for name, shape := range map[string]struct{ callers, conversations int }{
		"one task each":   {1, tasks},
		"two tasks each":  {1, tasks / 2},
		"ten tasks each":  {1, tasks / 10},
		"one long chat":   {1, 1},
		"one tenant each": {tasks, tasks},
		"twenty a tenant": {tasks / 20, tasks},
	} {
		before := heapBytes()
		s := memory.New(memory.Options{})
		for i := range tasks {
			complete(t, s, newKey(task.Caller{Tenant: strconv.Itoa(i % shape.callers)}, strconv.Itoa(i%shape.conversations)), make([]byte, 64))
		}
		used := heapBytes() - before
		if counted := s.Bytes(); counted < used*9/10 || counted > used*3/2 {
			t.Errorf("%s: counted %d bytes a task, and the heap grew by %d", name, counted/tasks, used/tasks)
		}
	}
}

func TestTheLedgersBytesFollowTheHeap(t *testing.T) {
	const users = 3000
	month := store.DayOf(time.Now()).Month()
	for _, days := range []store.Day{1, 5, 20} {
		before := heapBytes()
		s := memory.New(memory.Options{})
		for i := range users * days {
			charge := storetest.Charge(task.Caller{Tenant: "t", User: strconv.Itoa(int(i % users))}, month+i/users)
			charge.Serial = store.Serial{Series: 1, Number: uint64(i) + 1}
			if _, err := s.Charge(t.Context(), charge); err != nil {
				t.Fatal(err)
			}
		}
		used := heapBytes() - before
		if counted := s.Bytes(); counted < used*8/10 || counted > used*3/2 {
			t.Errorf("%d days: counted %d bytes a user, and the heap grew by %d", days, counted/users, used/users)
		}
	}
}
