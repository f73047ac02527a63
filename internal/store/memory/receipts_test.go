package memory_test

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

// evictAll pushes out acme's finished conversations with ones that leave no receipts.
func evictAll(t *testing.T, s *memory.Store) {
	for range 2 * capacity / largeBytes {
		send(t, s, newKey(acme, string(task.NewID(0))), []byte(large), true)
	}
}

func lookUp(t *testing.T, s store.Store, message *store.Admission) store.Admitted {
	t.Helper()
	message.LookupOnly = true
	return testkit.Must(s.Admit(t.Context(), message))(t)
}

func TestARetryOfAnEvictedMessageIsRecognised(t *testing.T) {
	s, r := newShared(t, true)
	first := r.Start(storetest.Message(acme, "order", "pay")).Finish("paid")
	second := r.Start(storetest.Message(acme, "order", "ship")).Finish("shipped")
	once := storetest.Message(acme, "made up", "hello")
	once.NewContext = true
	r.Start(once).Finish("hi")
	r.Start(storetest.Message(acme, "made up", "more")).Finish("more")
	evictAll(t, s)
	storetest.Equal(t, present(t, s, first, second), []bool{false, false})

	retry := storetest.Message(acme, "order", "pay")
	storetest.Equal(t, testkit.Must(s.Admit(t.Context(), retry))(t), store.Admitted{Seen: first.ID, Evicted: true})
	retry.Supersedes = first.ID
	storetest.Equal(t, testkit.Must(s.Admit(t.Context(), retry))(t), store.Admitted{Seen: first.ID, Evicted: true})

	r.Start(storetest.Message(acme, "order", "the conversation starts again"))
	changed := storetest.Message(acme, "order", "ship")
	changed.Fingerprint[0] = 1
	storetest.Equal(t, lookUp(t, s, changed), store.Admitted{Seen: second.ID, Evicted: true, Changed: true})
	storetest.Equal(t, lookUp(t, s, storetest.Message(acme, "made up", "more")).Evicted, true)

	stranger := storetest.Message(acme, "order", "pay")
	stranger.Caller = small
	for _, unseen := range []*store.Admission{stranger, storetest.Message(acme, "other", "pay"), storetest.Message(acme, "made up", "hello")} {
		storetest.Equal(t, lookUp(t, s, unseen), store.Admitted{})
	}
}

func TestAnEvictedFailureCanBeSuperseded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := newShared(t, true)
		failed := r.Start(storetest.Message(acme, "order", "pay"))
		write := failed.Next("unstarted")
		write.State, write.Then = a2a.TaskStateFailed, store.Finish
		storetest.Is(t, failed.Try(write), nil)
		evictAll(t, s)
		storetest.Equal(t, lookUp(t, s, storetest.Message(acme, "order", "pay")), store.Admitted{Seen: failed.ID, Evicted: true})

		time.Sleep(memory.ReceiptGuarantee + time.Minute)
		again := storetest.Message(acme, "order", "pay")
		again.Supersedes = failed.ID
		paid := r.Start(again).Finish("paid")
		storetest.Equal(t, lookUp(t, s, storetest.Message(acme, "order", "pay")), store.Admitted{Seen: paid.ID})

		// This answer leaves no room for the first receipt, which must not take the second with it.
		finishSome(r, acme, 1, 2*capacity)
		evictAll(t, s)
		storetest.Equal(t, lookUp(t, s, storetest.Message(acme, "order", "pay")), store.Admitted{Seen: paid.ID, Evicted: true})
	})
}

func TestReceiptsThatFillAShareRefuseUntilTheyAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memory.New(memory.Options{MaxBytes: 256 << 10, Shared: func() bool { return true }})
		r, sent := storetest.NewReplica(t, s), 0
		message := func(i int) *store.Admission { return storetest.Message(acme, strconv.Itoa(i), "m") }
		for ; ; sent++ {
			next := message(sent)
			if _, err := s.Admit(t.Context(), next); errors.Is(err, store.ErrFull) {
				break
			}
			r.Start(next).Finish("done")
		}
		finishSome(r, small, 3, 100)

		time.Sleep(memory.ReceiptGuarantee)
		storetest.Is(t, storetest.ErrorOf(s.Admit(t.Context(), message(sent))), store.ErrFull)
		for i := range sent {
			if seen := lookUp(t, s, message(i)); seen.Seen == "" {
				t.Fatalf("message %d of %d was forgotten", i, sent)
			}
		}
		time.Sleep(time.Minute)
		finishSome(r, acme, sent/2, 10)
		storetest.Equal(t, lookUp(t, s, message(0)), store.Admitted{})
	})
}

func TestAFewReceiptsOutliveTheirGuarantee(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := newShared(t, true)
		paid := r.Start(storetest.Message(acme, "order", "pay")).Finish("paid")
		for range 3 {
			evictAll(t, s)
			time.Sleep(24 * time.Hour)
		}
		storetest.Equal(t, lookUp(t, s, storetest.Message(acme, "order", "pay")), store.Admitted{Seen: paid.ID, Evicted: true})
	})
}

// It is a thousand sends a second on the 115 MiB store of a 512 MiB pod, both divided by twenty. It is not
// parallel, since it measures the whole heap.
func TestSteadySendsAreNeverRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxBytes, perSecond = 115 << 20 / 20, 1000 / 20
		before := heapBytes()
		s := memory.New(memory.Options{MaxBytes: maxBytes, Shared: func() bool { return true }})
		for i := range perSecond * 30 * 60 {
			complete(t, s, newKey(acme, strconv.Itoa(i)), make([]byte, 500))
			time.Sleep(time.Second / perSecond)
		}
		if used, counted := heapBytes()-before, s.Bytes(); counted > maxBytes || used > counted*11/10 {
			t.Errorf("counted %d bytes of %d, and the heap grew by %d", counted, maxBytes, used)
		}
	})
}
