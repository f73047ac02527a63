// Package memory keeps tasks in the process, within a byte budget.
//
// One mutex guards everything: an operation holds it for about a microsecond, and it makes
// each one atomic with no further thought. A conversation with a single task, the common case,
// is one allocation besides its log.
//
// A conversation is pinned while it has an unfinished task or a webhook with work left. Tenants share what
// can be pinned by the rule of package share. The other conversations are idle and are dropped for room,
// and each of their messages leaves a receipt, so that its retry repeats no work.
//
// # With a disk
//
// Open gives the same rules a Disk, and is what package file is made of. An operation changes memory and notes
// what it changed. One goroutine turns the notes into commits, and then drops the finished logs and the blobs
// from memory. Nothing is evicted: conversations expire. To have something new saved:
//
//   - A field of a task goes in header, with a JSON name. Code that changes it calls changedLocked, as Admit,
//     Write, Claim, RequestCancel and setDueLocked already do.
//   - An index of tasks is not saved. Fill it in restoreTaskLocked, and empty it in removeLocked.
//   - Counts, keys and other rows go in a table, made by newTable in newStore.
//   - A read that returns records uses read and reading.record, which fetch logs from the disk.
//   - A method that changes something gets a wrapper in package file, which waits for the sync.
//
// Then add it to docs/stored-format.md. After each test of package storetest, TestContractWithADisk checks that
// the disk has everything, so a change that was not noted fails there.
package memory

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// DefaultMaxBytes is the budget of a store whose options name none.
const DefaultMaxBytes = 1 << 30

// Options configure a Store. Zero fields take their defaults.
type Options struct {
	// MaxBytes bounds the heap that tasks and the ledger take, bookkeeping included.
	MaxBytes int64
	// Shared is as in share.Limit.
	Shared func() bool
	// LeaseTTL replaces store.LeaseTTL.
	LeaseTTL time.Duration
	Logger   *slog.Logger
}

// Store is a store.Store for one process.
type Store struct {
	quotas
	ledger
	limit    share.Limit
	leaseTTL time.Duration
	opened   time.Time
	// saver is nil in a store with no disk.
	saver *saver

	mu      sync.Mutex
	callers map[task.Caller]*caller
	tenants map[string]*tenant
	largest tenantHeap
	// unfinished is ordered by when each task needs a new holder.
	unfinished   *btree.BTreeG[*entry]
	hooks        map[*entry][]*hook
	hookSchedule hookSchedule
	receipts     receiptTable
	approvals    *table[approvalKey, *approvalRow]
	approverKeys *table[approverKeyID, approverKeyRow]
	// recentBatches are those of all tenants that are still pinned, oldest first.
	recentBatches []*batch
	listeners     []func(task.Key)
	total         usage
	evicted       int64
}

var _ store.Store = (*Store)(nil)

// New returns an empty store.
func New(options Options) *Store { return newStore(options, nil) }

func newStore(options Options, saver *saver) *Store {
	s := &Store{
		saver:        saver,
		limit:        share.Limit{Capacity: cmp.Or(options.MaxBytes, DefaultMaxBytes), Shared: options.Shared},
		leaseTTL:     cmp.Or(options.LeaseTTL, store.LeaseTTL),
		opened:       time.Now(),
		callers:      map[task.Caller]*caller{},
		tenants:      map[string]*tenant{},
		hooks:        map[*entry][]*hook{},
		hookSchedule: hookSchedule{byTenant: map[string]*btree.BTreeG[*hook]{}},
		unfinished:   btree.NewBTreeGOptions(dueEarlier, btree.Options{NoLocks: true}),
	}
	s.approvals = newTable[approvalKey, *approvalRow](s, "approvals", nil)
	s.approverKeys = newTable[approverKeyID, approverKeyRow](s, "approvers", nil)
	s.meters = newTable[anyText, *meter](s, "meters", &s.quotaMu)
	s.slots = newTable[slotKey, slot](s, "slots", &s.quotaMu)
	s.openLedger(s, cmp.Or(options.Logger, slog.Default()))
	return s
}

// Backend is "memory".
func (s *Store) Backend() string { return "memory" }

// Bytes estimates the heap that the stored tasks and the ledger take.
func (s *Store) Bytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total.bytes
}

// Evicted counts the conversations dropped to make room.
func (s *Store) Evicted() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.evicted
}

// now is the time since 1970. After the store opens it follows the monotonic clock, so that setting the date
// lapses no lease.
func (s *Store) now() time.Duration { return time.Duration(s.opened.UnixNano()) + time.Since(s.opened) }

// wakes are the tasks that one operation has news for: its own and the next in the queue.
type wakes struct{ own, next task.Key }

// unlockAndWake ends an operation. Listeners may call the store, so they run unlocked.
func (s *Store) unlockAndWake(news *wakes) {
	listeners := s.listeners
	s.mu.Unlock()
	for _, wake := range listeners {
		if news.own.ID != "" {
			wake(news.own)
		}
		if news.next.ID != "" {
			wake(news.next)
		}
	}
}
