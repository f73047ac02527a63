package turn

import (
	"errors"
	"slices"
	"sync"

	"github.com/aura-gateway/aura/internal/task"
)

// errMoved closes a feed whose task goes on in another. Followers find that one by themselves.
var errMoved = errors.New("the task moved")

// feed is a log that followers read at their own pace. The writer never waits for them.
type feed struct {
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

func (f *feed) wakeReadersLocked() { f.readers = wakeAll(f.readers) }

func (f *feed) wakeEveryoneLocked() { f.readers, f.waiters = wakeAll(f.readers), wakeAll(f.waiters) }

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

func (f *feed) close(reason error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeLocked(reason)
}

func (f *feed) closeLocked(reason error) {
	if f.closed == nil {
		f.closed = reason
	}
	f.wakeEveryoneLocked()
}

// forget drops a follower that stopped waiting before it was woken.
func (f *feed) forget(s *sleeper) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s.listed {
		same := func(other *sleeper) bool { return other == s }
		f.readers, f.waiters, s.listed = slices.DeleteFunc(f.readers, same), slices.DeleteFunc(f.waiters, same), false
	}
}
