package follow

import (
	"errors"
	"slices"
	"sync"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/task"
)

// errMoved closes a feed whose task goes on in another. Followers find that one by themselves.
var errMoved = errors.New("the task moved")

// Feed is a log that followers read at their own pace. The writer never waits for them.
type Feed struct {
	// footprint counts the log's memory. Each follower holds it, since a slow one keeps the log after its turn.
	footprint *share.Footprint
	// mu guards the log and the other fields.
	mu sync.Mutex
	// log is nil until a mirror has read the store, and a mirror may replace it.
	log *task.Log
	// closed says why nothing more will be added.
	closed error
	// readers wait for any entry, and waiters only for the turn to settle. Each is woken once.
	readers, waiters []*sleeper
}

// sleeper is how a feed wakes a follower.
type sleeper struct {
	wake chan struct{}
	// listed is guarded by the lock of the follower's feed.
	listed bool
}

// Open gives a new feed its log, which is used only through the feed from then on.
func (f *Feed) Open(log *task.Log) { f.log = log }

// CountWith names the footprint that counts the log, before the feed has any follower.
func (f *Feed) CountWith(footprint *share.Footprint) { f.footprint = footprint }

// View returns what look makes of the feed's log. It must neither change the log nor keep it.
func View[T any](f *Feed, look func(*task.Log) T) T {
	f.mu.Lock()
	defer f.mu.Unlock()
	return look(f.log)
}

// Update changes the log, and shows the change to readers.
func (f *Feed) Update(change func(*task.Log)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(f.log)
	f.wakeReadersLocked()
}

// End adds the turn's last status, unless it is nil. Followers that want more of the task then look for it
// in the store.
func (f *Feed) End(last *task.Status) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last != nil {
		f.log.AddStatus(last)
	}
	f.closeLocked(errMoved)
}

func (f *Feed) wakeReadersLocked() { f.readers = wakeAll(f.readers) }

func (f *Feed) wakeEveryoneLocked() { f.readers, f.waiters = wakeAll(f.readers), wakeAll(f.waiters) }

func wakeAll(sleepers []*sleeper) []*sleeper {
	for _, s := range sleepers {
		s.listed = false
		nudge(s.wake)
	}
	clear(sleepers)
	return sleepers[:0]
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (f *Feed) close(reason error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeLocked(reason)
}

func (f *Feed) closeLocked(reason error) {
	if f.closed == nil {
		f.closed = reason
	}
	f.wakeEveryoneLocked()
}

// forget drops a follower that stopped waiting before it was woken.
func (f *Feed) forget(s *sleeper) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s.listed {
		same := func(other *sleeper) bool { return other == s }
		f.readers, f.waiters, s.listed = slices.DeleteFunc(f.readers, same), slices.DeleteFunc(f.waiters, same), false
	}
}
