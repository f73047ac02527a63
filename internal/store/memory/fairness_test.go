package memory_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
)

const capacity = 4 << 20

func newShared(t *testing.T, shared bool) (*memory.Store, storetest.Replica) {
	s := memory.New(memory.Options{MaxBytes: capacity, Shared: func() bool { return shared }})
	return s, storetest.NewReplica(t, s)
}

// sized is a message in a conversation of its own.
func sized(caller task.Caller, bytes int) *store.Admission {
	message := storetest.Message(caller, string(task.NewID(0)), "m")
	message.Chunk = make([]byte, bytes)
	return message
}

// fill starts tasks of each size until one is refused, and leaves them running.
func fill(t *testing.T, r storetest.Replica, caller func() task.Caller, sizes ...int) (turns []*storetest.Turn) {
	t.Helper()
	for _, size := range sizes {
		for {
			message := sized(caller(), size)
			if _, err := r.Admit(t.Context(), message); errors.Is(err, store.ErrFull) {
				break
			}
			turns = append(turns, r.Start(message)) // a repeat gets the first answer
		}
	}
	return turns
}

func asAcme() task.Caller { return acme }

func finishSome(r storetest.Replica, caller task.Caller, count, bytes int) (turns []*storetest.Turn) {
	for range count {
		turns = append(turns, r.Start(sized(caller, 10)).Finish(strings.Repeat("x", bytes)))
	}
	return turns
}

func wantKept(t *testing.T, s store.Store, turns []*storetest.Turn) {
	t.Helper()
	for i, kept := range present(t, s, turns...) {
		if !kept {
			t.Fatalf("task %d of %d was dropped", i, len(turns))
		}
	}
}

func wantPercent(t *testing.T, what string, bytes, least, most int64) {
	t.Helper()
	if percent := 100 * bytes / capacity; percent < least || percent > most {
		t.Errorf("%s: %d%% of the store, want %d to %d", what, percent, least, most)
	}
}

func TestWaitingTasksLeaveRoomForOthers(t *testing.T) {
	users := 0
	for name, caller := range map[string]func() task.Caller{
		"one user":        asAcme,
		"a user for each": func() task.Caller { users++; return task.Caller{Tenant: "acme", User: strconv.Itoa(users)} },
	} {
		t.Run(name, func(t *testing.T) {
			s, r := newShared(t, true)
			kept := finishSome(r, small, 20, 100)
			for _, turn := range fill(t, r, caller, 10_000, 10) {
				turn.Park(time.Hour)
			}
			wantPercent(t, "waiting tasks", s.Bytes(), 80, 90)
			wantKept(t, s, append(kept, finishSome(r, small, 20, 10_000)...))
		})
	}
}

func TestATenantThatIsAloneGetsNearlyEverything(t *testing.T) {
	s, r := newShared(t, false)
	turns := fill(t, r, asAcme, 10_000)
	wantPercent(t, "running tasks", s.Bytes(), 90, 92)
	for _, turn := range turns {
		turn.Finish(strings.Repeat("x", 10_000))
	}
	finishSome(r, acme, 100, 10_000)
	wantPercent(t, "finished tasks", s.Bytes(), 99, 100)
}

func TestASmallTenantKeepsItsHistory(t *testing.T) {
	for name, hog := range map[string]func(*testing.T, storetest.Replica){
		"finished tasks": func(_ *testing.T, r storetest.Replica) { finishSome(r, acme, 1000, 10_000) },
		"running tasks":  func(t *testing.T, r storetest.Replica) { fill(t, r, asAcme, 100_000, 10) },
		"last writes that overdraw the store": func(t *testing.T, r storetest.Replica) {
			for _, turn := range fill(t, r, asAcme, 100_000) {
				write := turn.Next(large)
				write.Then, write.Wait = store.Park, time.Hour
				storetest.Is(t, turn.Try(write), nil)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, r := newShared(t, true)
			kept := finishSome(r, small, 80, 10_000) // a fifth of the store
			hog(t, r)
			wantKept(t, s, append(kept, finishSome(r, small, 5, 100)...))
		})
	}
}

func TestATaskCanOutgrowTheHistoriesOfManyTenants(t *testing.T) {
	s, r := newShared(t, true)
	var newest []*storetest.Turn
	for i := range 20 {
		newest = append(newest, finishSome(r, task.Caller{Tenant: strconv.Itoa(i)}, 20, 10_000)[12:]...)
	}
	turn := r.Start(sized(acme, 10))
	for turn.Try(turn.Next(strings.Repeat("x", 10_000))) == nil {
		turn.Seq++
	}
	wantPercent(t, "the task", int64(r.Get(turn.Key).Size()), 45, 60)
	wantKept(t, s, newest)
}

func TestNewTasksAreRefusedFirstAndEndingsNever(t *testing.T) {
	s, r := newShared(t, true)
	turns := fill(t, r, asAcme, 10_000, 10)
	refusedAt, growing := s.Bytes(), turns[0]
	for _, size := range []int{10_000, 0} {
		for growing.Try(growing.Next(strings.Repeat("x", size))) == nil {
			growing.Seq++
		}
	}
	wantPercent(t, "room for running turns", s.Bytes()-refusedAt, 7, 10)

	full, before := s.Bytes(), r.Get(growing.Key)
	steps, blob := growing.Next(""), growing.Next("")
	steps.Steps = []byte(large)
	blob.Blobs, blob.MaxBlobBytes = []store.Blob{{Name: "b", Data: []byte(large)}}, largeBytes
	storetest.Is(t, growing.Try(steps), store.ErrFull)
	storetest.Is(t, growing.Try(blob), store.ErrFull)
	storetest.Is(t, s.PutHook(t.Context(), &store.Hook{Lease: growing.Lease, ID: "h"}, 0), store.ErrFull)
	storetest.Equal(t, r.Get(growing.Key), before)
	storetest.Equal(t, s.Bytes(), full)

	parked := turns[1].Park(time.Hour)
	answer := sized(acme, 5000)
	answer.Lease, answer.MessageID, answer.AfterSeq = storetest.NewLease(parked.Key), "answer", parked.Seq
	storetest.Is(t, storetest.ErrorOf(s.Admit(t.Context(), answer)), store.ErrFull)
	answer.Chunk = []byte("deny")
	r.Start(answer).Finish("denied")
	storetest.Is(t, s.RequestCancel(t.Context(), turns[2].Park(time.Hour).Key), nil)
	r.Take(turns[2].Key, false).Finish("canceled")

	growing.Finish(large)
	r.Start(sized(acme, 10))
}

func TestAnUndeliveredWebhookKeepsItsTask(t *testing.T) {
	s, r := newShared(t, true)
	turn := finishSome(r, acme, 1, 10)[0]
	hook := &store.Hook{Lease: turn.Lease, ID: "h"}
	storetest.Is(t, s.PutHook(t.Context(), hook, 0), nil)
	finishSome(r, acme, 50, largeBytes)
	storetest.Equal(t, present(t, s, turn), []bool{true})
	storetest.Is(t, s.SaveHook(t.Context(), hook, store.Never, true), nil)
	finishSome(r, acme, 50, largeBytes)
	storetest.Equal(t, present(t, s, turn), []bool{false})
}
