package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

var (
	alice = storetest.Alice
	quiet = slog.New(slog.DiscardHandler)
)

func TestContractWithADisk(t *testing.T) {
	storetest.Run(t, func(t *testing.T, leaseTTL time.Duration) (store.Store, store.Store) {
		disk, options := newFakeDisk(), DiskOptions{Options: Options{LeaseTTL: leaseTTL}}
		s := testkit.Must(Open(disk, options))(t)
		t.Cleanup(func() {
			storetest.Is(t, s.Close(), nil)
			restored := testkit.Must(Open(disk, options))(t)
			storetest.Is(t, restored.Close(), nil)
			storetest.Equal(t, restored.describe(t), s.describe(t))
		})
		return s, s
	})
}

// describe spells out all that a closed store has in memory, and the logs that it reads from its disk.
func (s *Store) describe(t *testing.T) map[string]string {
	all := map[string]string{"bytes on disk": fmt.Sprint(s.total.saved), "unfinished": fmt.Sprint(s.unfinished.Len())}
	for name, owner := range s.callers {
		all[fmt.Sprint(name)] = fmt.Sprint(owner.index.ordered().newest("", 0, position{at: 1 << 62}, 1<<20))
		for id, c := range owner.conversations {
			at := fmt.Sprint(name, id)
			all[at] = fmt.Sprintf("%s, %d pins", encode(c.record()), c.pins)
			all[fmt.Sprint(at, c.firstMessageID)] = fmt.Sprint(c.firstMessage.token, c.firstMessage.ordinal)
			if c.later != nil {
				for id, m := range c.later.messages {
					all[fmt.Sprint(at, id)] = fmt.Sprint(m.token, m.ordinal)
				}
			}
			if c.blobs != nil {
				first, next := c.blobs.Span()
				all[at+" blobs"] = fmt.Sprint(first, next, c.blobs.Bytes(), c.blobs.At(first))
			}
			for ordinal := range c.count() {
				record := s.taskRecordLocked(c.task(ordinal))
				for i, h := range record.Hooks {
					record.Hooks[i].Due = min(h.Due, 1)
				}
				log := testkit.Must(s.Load(context.Background(), c.task(ordinal).key()))(t)
				all[fmt.Sprint(at, " task ", ordinal)] = string(encode(record)) + string(encode(log))
			}
		}
	}
	for name, table := range s.saver.tables {
		table.(interface {
			describe(string, map[string]string)
		}).describe(name, all)
	}
	return all
}

func (t *table[K, V]) describe(name string, all map[string]string) {
	for key, value := range t.rows {
		all[fmt.Sprint(name, key)] = string(encode(value))
	}
}

func syncs(t *testing.T, s *Store) {
	t.Helper()
	storetest.Is(t, s.Sync(t.Context()), nil)
}

func readError(t *testing.T, s *Store, turn *storetest.Turn) error {
	return storetest.ErrorOf(s.Read(t.Context(), turn.Key))
}

func TestNothingIsShownBeforeItIsSyncedAndWritersShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, proceed := newFakeDisk(), make(chan struct{})
		s, r := openOn(t, disk, DiskOptions{})
		old := r.Start(storetest.Message(alice, "old", "m")).Finish("kept")
		syncs(t, s)
		before := disk.snapshot().commits
		disk.setBefore(func() error { <-proceed; return nil })
		first := r.Start(storetest.Message(alice, "first", "m"))
		synctest.Wait()

		returned := make(chan error, 100)
		go func() { returned <- readError(t, s, first) }()
		go func() { returned <- storetest.ErrorOf(s.List(t.Context(), &store.Query{Caller: alice, Limit: 9})) }()
		for i := range 32 {
			r.Start(storetest.Message(alice, strconv.Itoa(i), "m"))
			go func() { returned <- s.Sync(t.Context()) }()
		}
		synctest.Wait()
		storetest.Equal(t, len(returned), 0)
		storetest.Equal(t, storetest.Log(r.Get(old.Key)), []string{"kept"})
		close(proceed)
		for range 34 {
			storetest.Is(t, <-returned, nil)
		}
		storetest.Equal(t, disk.snapshot().commits-before, 2)
	})
}

func TestAFailingDiskRefusesChangesAndLosesNothing(t *testing.T) {
	for cause, fault := range map[string]func() error{
		"no space left": func() error { return syscall.ENOSPC },
		"not answered":  func() error { time.Sleep(time.Minute); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			disk := newFakeDisk()
			s, r := openOn(t, disk, DiskOptions{Options: Options{Logger: quiet}})
			old, running := r.Start(storetest.Message(alice, "old", "m")).Finish("kept"), r.Start(storetest.Message(alice, "running", "m"))
			syncs(t, s)
			disk.setBefore(fault)
			running.Finish("late")
			for _, err := range []error{s.Sync(t.Context()), s.Ping(t.Context()), readError(t, s, running)} {
				storetest.Is(t, err, store.ErrUnavailable)
				if !strings.Contains(err.Error(), cause) {
					t.Errorf("got %q, want it to say %q", err, cause)
				}
			}
			storetest.Is(t, storetest.ErrorOf(s.Admit(t.Context(), storetest.Message(alice, "new", "m"))), store.ErrFull)
			storetest.Equal(t, storetest.Log(r.Get(old.Key)), []string{"kept"})

			disk.setBefore(nil)
			time.Sleep(time.Minute)
			storetest.Is(t, s.Ping(t.Context()), nil)
			r.Start(storetest.Message(alice, "new", "m"))
			_, restored := openOn(t, disk.snapshot(), DiskOptions{})
			storetest.Equal(t, storetest.Log(restored.Get(running.Key)), []string{"late"})
		})
	}
}

// fill finishes tasks of a size until one is refused, and returns them.
func fill(t *testing.T, s *Store, caller task.Caller, size int) (turns []*storetest.Turn) {
	r := storetest.NewReplica(t, s)
	for range 1000 {
		message := storetest.Message(caller, strconv.Itoa(len(turns)), "m")
		message.Chunk = make([]byte, size)
		if _, err := s.Admit(t.Context(), message); err != nil {
			storetest.Is(t, err, store.ErrFull)
			return turns
		}
		turns = append(turns, r.Start(message).Finish(string(message.Chunk)))
		syncs(t, s)
	}
	t.Fatal("the store never filled")
	return nil
}

func TestAFullStoreDropsNothingAndIsSharedAndRecovers(t *testing.T) {
	for name, full := range map[string]struct {
		disk, memory int64
		taskBytes    int
	}{"disk": {NewTurnReserve + 1<<20, 0, 20_000}, "index": {1 << 40, 50_000, 10}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				disk := newFakeDisk()
				disk.size = full.disk
				s, r := openOn(t, disk, DiskOptions{
					Options: Options{MaxBytes: full.memory, Shared: func() bool { return true }, Logger: quiet}, TaskTTL: time.Minute,
				})
				running := r.Start(storetest.Message(alice, "running", "m"))
				turns := fill(t, s, alice, full.taskBytes)
				if others := fill(t, s, task.Caller{Tenant: "other"}, full.taskBytes); len(turns) < 20 || len(others) == 0 {
					t.Errorf("the first tenant stored %d tasks and the second %d", len(turns), len(others))
				}
				running.Append("goes on")
				running.Finish("ends")
				storetest.Equal(t, r.Page(store.Query{Caller: alice, Limit: 1}).Total, len(turns)+1)
				time.Sleep(2 * time.Minute)
				if again := fill(t, s, alice, full.taskBytes); len(again) < len(turns) {
					t.Errorf("%d tasks fitted after expiry, and %d before", len(again), len(turns))
				}
			})
		})
	}
}

func TestAConversationExpiresWholeAfterItsLastTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ttl = time.Minute
		disk, options := newFakeDisk(), DiskOptions{TaskTTL: ttl}
		s, r := openOn(t, disk, options)
		message := storetest.Message(alice, "chat", "first")
		first, waiting := r.Start(message).Finish("1"), r.Start(storetest.Message(alice, "waiting", "m")).Park(time.Hour)
		time.Sleep(ttl - time.Second)
		r.Start(storetest.Message(alice, "chat", "second")).Finish("2")
		time.Sleep(ttl - time.Second)
		storetest.Is(t, readError(t, s, first), nil)

		// Time goes on while no process has the disk.
		storetest.Is(t, s.Close(), nil)
		time.Sleep(2 * time.Second)
		forever, _ := openOn(t, disk.snapshot(), DiskOptions{})
		s, r = openOn(t, disk, options)
		storetest.Is(t, readError(t, s, first), store.ErrNotFound)
		storetest.Is(t, readError(t, s, waiting), nil)
		storetest.Equal(t, r.Start(storetest.Message(alice, "chat", "first")).Finish("again").Ordinal, 0)
		r.Take(waiting.Key, true).Finish("3")
		time.Sleep(ttl + time.Second)
		storetest.Equal(t, len(disk.snapshot().values), 0)
		storetest.Equal(t, s.Bytes(), 0)
		storetest.Is(t, readError(t, forever, first), nil)
	})
}

func TestSlotsOfAnEarlierProcessLapseUnlessHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := newFakeDisk()
		s, _ := openOn(t, disk, DiskOptions{})
		for slot := range uint64(3) {
			testkit.Must(s.Reserve(t.Context(), store.Ticket{Account: "acme", Slot: slot, Nonce: 1}, store.Quota{}))(t)
		}
		storetest.Is(t, s.FreeSlot(t.Context(), store.Ticket{Account: "acme"}), nil)
		syncs(t, s)
		s, _ = openOn(t, disk.snapshot(), DiskOptions{})
		storetest.Equal(t, testkit.Must(s.Usage(t.Context(), "acme"))(t), store.Usage{Turns: 3, Running: 2})
		storetest.Is(t, s.Hold(t.Context(), "acme", []uint64{1}), nil)
		time.Sleep(3 * store.LeaseTTL)
		storetest.Equal(t, testkit.Must(s.Usage(t.Context(), "acme"))(t), store.Usage{Turns: 3, Running: 1})
	})
}

// sink is a disk that keeps nothing, so that the heap shows only the store.
type sink struct{ Disk }

func (sink) Commit([]Change) error { return nil }

func TestFinishedLogsAndBlobsLeaveMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const tasks, size = 5000, 4 << 10
	s, r := openOn(t, sink{newFakeDisk()}, DiskOptions{})
	before := heap()
	for i := range tasks {
		turn := r.Start(storetest.Message(alice, strconv.Itoa(i), "m"))
		write := turn.Next(string(make([]byte, size)))
		write.Steps, write.Then = make([]byte, size), store.Finish
		if i%10 == 0 {
			write.Blobs = []store.Blob{{Name: "blob", Data: make([]byte, 10*size)}}
		}
		storetest.Is(t, turn.Try(write), nil)
	}
	syncs(t, s)
	used, counted := (heap()-before)/tasks, s.Bytes()/tasks
	t.Logf("a task takes %d bytes, and is counted as %d", used, counted)
	if used > counted*11/10 || counted > 1000 {
		t.Error("want the count to cover that, and to be under 1000")
	}
}

func TestAnyTextSurvivesJSON(t *testing.T) {
	for _, text := range []anyText{"", "plain", "\xff", "\xfe", "%FF", "a b/c\n\"é\""} {
		var decoded anyText
		storetest.Is(t, json.Unmarshal(encode(text), &decoded), nil)
		storetest.Equal(t, decoded, text)
	}
}
