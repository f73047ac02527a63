package redis_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func followUp(turn *storetest.Turn, text string) *store.Admission {
	admission := storetest.Message(turn.Caller, "", "answer to "+string(turn.ID))
	admission.Lease, admission.AfterSeq, admission.Chunk = storetest.NewLease(turn.Key), turn.Seq, []byte(text)
	return admission
}

func hookOf(key task.Key, id, state string) *store.Hook {
	return &store.Hook{Lease: storetest.NewLease(key), ID: id, State: state}
}

func TestAFullRedisRefusesOnlyWhatWouldGrow(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := open(t, redis.Options{URL: server.URL}), open(t, redis.Options{URL: server.URL})
	start := func(name string) *storetest.Turn { return a.Start(storetest.Message(alice, name, "m")) }
	running, parking, leaving, waiting := start("running"), start("parking"), start("leaving"), start("waiting").Park(time.Hour)
	ctx, hook, ticket := t.Context(), hookOf(running.Key, "hook", "new"), store.Ticket{Account: alice.Tenant, Slot: 1, Nonce: 1}
	storetest.Is(t, a.PutHook(ctx, hook, time.Hour), nil)
	contents := func() (all []any) {
		for _, turn := range []*storetest.Turn{running, waiting} {
			all = append(all, a.Get(turn.Key), testkit.Must(a.Hooks(ctx, turn.Key))(t), testkit.Must(a.Blobs(ctx, turn.Key, []string{"blob"}))(t))
		}
		return append(all, a.Page(store.Query{Caller: alice, Limit: 9}))
	}
	before := contents()
	server.Do(t, "config", "set", "maxmemory", 1)
	server.Do(t, "script", "flush")

	// The last two start by removing something, after which Redis would let a script do anything.
	plain, whole, later := running.Next("more"), running.Next("whole"), running.Next("later")
	plain.Blobs, whole.Whole, later.At = []store.Blob{{Name: "blob", Data: []byte("data")}}, true, time.Now()
	for _, err := range []error{
		storetest.ErrorOf(a.Admit(ctx, storetest.Message(alice, "new", "m"))),
		storetest.ErrorOf(a.Admit(ctx, followUp(waiting, padded("", 20_000)))),
		a.PutHook(ctx, hookOf(running.Key, "another", "new"), time.Hour),
		running.Try(plain), running.Try(whole), running.Try(later),
	} {
		storetest.Is(t, err, store.ErrFull)
		if errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a full store counts as unavailable: %v", err)
		}
	}
	storetest.Equal(t, contents(), before)

	storetest.Equal(t, testkit.Must(a.Admit(ctx, storetest.Message(alice, "running", "m")))(t).Seen, running.ID)
	release := leaving.Next("bye")
	release.Then = store.Release
	for _, err := range []error{
		a.Ping(ctx), a.RequestCancel(ctx, running.Key), leaving.Try(release),
		storetest.ErrorOf(a.Announce(ctx, []string{"helper"})),
		storetest.ErrorOf(b.Follow(ctx, running.Key, 0)),
		storetest.ErrorOf(b.Earlier(ctx, running.Key, 1)),
		storetest.ErrorOf(a.Reserve(ctx, ticket, store.Quota{PerMinute: 1})),
		a.Hold(ctx, alice.Tenant, []uint64{1}), a.FreeSlot(ctx, ticket), a.Refund(ctx, ticket),
		storetest.ErrorOf(a.Charge(ctx, storetest.Charge(alice, store.DayOf(time.Now())))), a.AnonymizeUsage(ctx, store.Scope{Caller: alice}),
		a.SaveHook(ctx, hook, time.Hour, true), a.WakeHooks(ctx, running.Key),
	} {
		storetest.Is(t, err, nil)
	}
	storetest.Equal(t, len(testkit.Must(b.ClaimHooks(ctx, 7, 10, time.Hour))(t)), 1)
	storetest.Is(t, a.DeleteHook(ctx, running.Key, hook.ID), nil)
	storetest.Equal(t, running.Standing(), store.Standing{Runnable: true, CancelRequested: true, Watched: true})
	storetest.Equal(t, b.Orphans(), []task.Key{leaving.Key})
	b.Take(leaving.Key, false).Finish(padded("", large))
	parking.Park(time.Hour)
	a.Start(followUp(waiting, "denied")).Finish("denied")
	storetest.Equal(t, storetest.Log(open(t, redis.Options{URL: server.URL}).Get(running.Finish("canceled").Key)), []string{"canceled"})
}

func TestAFilledRedisServesAgainAsTasksExpire(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "maxmemory 8mb")
	a := open(t, redis.Options{URL: server.URL, TaskTTL: 200 * time.Millisecond})
	var turns []*storetest.Turn
	for i := range 10 {
		turns = append(turns, a.Start(storetest.Message(alice, strconv.Itoa(i), "m")))
	}
	for _, turn := range turns {
		appendUntilFull(t, turn, 50_000)
	}
	appendUntilFull(t, turns[0], 1000)
	next := storetest.Message(alice, "next", "m")
	next.Chunk = make([]byte, large)
	storetest.Is(t, storetest.ErrorOf(a.Admit(t.Context(), next)), store.ErrFull)
	for _, turn := range turns {
		turn.Finish(padded("", large))
	}
	testkit.Eventually(t, "a task is admitted", func() bool { return storetest.ErrorOf(a.Admit(t.Context(), next)) == nil })
}

// appendUntilFull returns how many bytes were taken. The store compresses nothing.
func appendUntilFull(t *testing.T, turn *storetest.Turn, size int) (taken int) {
	t.Helper()
	for chunk := padded("", size); taken < 64<<20; taken += size {
		if err := turn.Try(turn.Next(chunk)); err != nil {
			storetest.Is(t, err, store.ErrFull)
			return taken
		}
		turn.Seq++
	}
	t.Fatalf("%d bytes did not fill Redis", taken)
	return taken
}
