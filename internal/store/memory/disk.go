package memory

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/tidwall/btree"

	"github.com/aura-gateway/aura/internal/share"
)

// Disk keeps values in the order of their keys. No key is the beginning of another.
type Disk interface {
	// Commit makes all of the changes in order, or none, and returns once they would survive a loss of power.
	Commit(changes []Change) error
	// Scan visits the keys that start with prefix. The visitor may keep what it gets. A damaged value is nil.
	Scan(prefix []byte, visit func(key, value []byte) error) error
	// Free is about how many more bytes fit.
	Free() int64
}

// Change sets a key's value. With no value, it deletes every key that starts with Key.
type Change struct{ Key, Value []byte }

// DiskOptions configure a Store that is saved.
type DiskOptions struct {
	Options
	// TaskTTL is how long a conversation is kept after its last task finished. 0 keeps it forever.
	TaskTTL time.Duration
	// Timeout is how long a commit may take before those who wait for it get an error. 0 is five seconds.
	Timeout time.Duration
}

// What must stay free on the disk. A new turn is refused well before a running one, and what is left is for the
// writes that end turns, and for deletes, which need room too.
const (
	NewTurnReserve = 32 << 20
	writeReserve   = 8 << 20
)

// saver is the part of a Store that has to do with its disk. Store.mu guards it.
type saver struct {
	disk    Disk
	options DiskOptions
	commits *commits
	tables  map[string]savedTable
	// changed has the conversations that differ from the disk, and deletes the keys of those that were removed.
	changed []*conversation
	deletes []Change
	// expiring has the idle conversations, by when they ended.
	expiring   *btree.BTreeG[*conversation]
	lastNumber uint64
	// free is the room on the disk, less what was promised since it was measured.
	free int64
	// shortage says why something was refused for lack of room, until that is logged.
	shortage string
}

// Open returns a store with what the disk holds, which saves each change there. Nothing is dropped for room:
// conversations expire. A change is durable once Sync returns, and reads show no other.
func Open(disk Disk, options DiskOptions) (*Store, error) {
	options.Timeout, options.Logger = cmp.Or(options.Timeout, 5*time.Second), cmp.Or(options.Logger, slog.Default())
	s := newStore(options.Options, &saver{
		disk: disk, options: options, commits: newCommits(), tables: map[string]savedTable{}, free: disk.Free(),
		expiring: btree.NewBTreeGOptions(endedEarlier, btree.Options{NoLocks: true}),
	})
	if err := errors.Join(s.restoreConversations(), s.restoreTables()); err != nil {
		return nil, err
	}
	s.countRestoredApprovals()
	s.indexLedger()
	s.countLedger()
	s.doubtSlots(s.now() + 2*s.leaseTTL)
	s.expireLocked(s.saver.expiring.Len())
	go s.keepSaving()
	return s, nil
}

// reserveSavedLocked is reserveLocked for a store that drops nothing, so that all it holds counts as pinned.
func (s *Store) reserveSavedLocked(t *tenant, bytes, headroom int64) bool {
	reserve := int64(writeReserve)
	if headroom > 0 {
		reserve = NewTurnReserve
	}
	disk := share.Limit{Capacity: s.total.saved + s.saver.free - reserve, Shared: s.limit.Shared}
	switch {
	case !disk.Allows(s.total.saved, t.saved, bytes):
		s.saver.shortage = "the disk of --data-dir is nearly full"
	case !s.limit.Allows(s.total.bytes-s.othersOverdraft(t), t.bytes, bytes+t.bytes*headroom/100):
		s.saver.shortage = "its index has reached --memory-store-bytes"
	default:
		s.saver.free -= bytes
		return true
	}
	return false
}

func endedEarlier(a, b *conversation) bool {
	x, y := a.saved, b.saved
	return x.Ended < y.Ended || x.Ended == y.Ended && x.number < y.number
}

// expireLocked removes up to limit conversations whose time is over, and reports whether there may be more.
func (s *Store) expireLocked(limit int) (more bool) {
	ttl := s.saver.options.TaskTTL
	for range limit {
		c, found := s.saver.expiring.Min()
		if !found || ttl == 0 || c.saved.Ended+ttl > s.now() {
			return false
		}
		s.removeLocked(c)
	}
	return true
}
