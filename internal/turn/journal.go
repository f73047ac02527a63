package turn

import (
	"errors"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	// Text that no other replica is watching is stored in batches: the first soon, so that a crash
	// keeps some of the answer, and later ones further apart.
	firstFlushDelay = 50 * time.Millisecond
	maxFlushDelay   = 500 * time.Millisecond
	// flushTick lines up the batches of different turns, so that they share a wake-up and a round trip.
	flushTick = 25 * time.Millisecond
	// retryPause spaces attempts while the store is away.
	retryPause = 200 * time.Millisecond
)

// journal is what the store has of a turn's log.
type journal struct {
	// store is nil for an unstored turn.
	store  store.Writer
	lease  store.Lease
	seq    int64
	stored task.Mark
}

func (t *Turn) takeJournal() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.writing {
		t.written.Wait()
	}
	t.writing = true
}

func (t *Turn) freeJournal() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writing = false
	t.written.Signal()
}

func (t *Turn) scheduleFlushLocked(urgent bool) {
	if !t.report.Stored || t.flushDue && !urgent {
		return
	}
	var delay time.Duration
	if !urgent && !t.watched {
		t.flushDelay = min(max(2*t.flushDelay, firstFlushDelay), maxFlushDelay)
		delay = t.flushDelay - (time.Since(t.runner.made)+t.flushDelay)%flushTick
	}
	t.flushDue = true
	if t.flushTimer == nil {
		t.flushTimer = time.AfterFunc(delay, func() { _ = t.flush(false) }) // a failure ends the turn
	} else {
		t.flushTimer.Reset(delay)
	}
}

// flush returns once the store has the log so far. With start it also records that a queued turn
// is about to call its agent. If the lease is gone it ends the turn.
func (t *Turn) flush(start bool) error {
	if !t.report.Stored {
		return nil
	}
	err := t.flushAlone(start)
	if err != nil {
		t.end(ending{name: Lost, cause: err})
	}
	if t.over.Load() {
		return t.stopped()
	}
	return nil
}

func (t *Turn) flushAlone(start bool) error {
	t.takeJournal()
	defer t.freeJournal()
	write := &store.Write{}
	t.mu.Lock()
	t.flushDue = false
	needless := t.over.Load() || !start && t.log.Mark() == t.journal.stored
	t.mu.Unlock()
	if needless {
		return nil
	}
	if start {
		write.StartedAt = now()
	}
	if err := t.store(write, nil); err != nil {
		return err
	}
	if start {
		t.mu.Lock()
		t.startedAt = now() // an outage of the store counts as time in the queue
		t.mu.Unlock()
	}
	return nil
}

// commit stores the rest of the log with its last status, and gives up the lease. With no status
// the turn is released to another replica.
func (t *Turn) commit(status *task.Status, wait time.Duration) error {
	if !t.report.Stored {
		return nil
	}
	t.takeJournal()
	defer t.freeJournal()
	switch {
	case status == nil:
		return t.store(&store.Write{Then: store.Release}, nil)
	case status.State.Terminal():
		t.journal.stored = task.Mark{} // compacts the log into one chunk
		return t.store(&store.Write{Then: store.Finish}, status)
	default:
		return t.store(&store.Write{Then: store.Park, Wait: wait}, status)
	}
}

// store completes a write and repeats it for as long as the store is away. The caller has the journal.
func (t *Turn) store(write *store.Write, then *task.Status) error {
	write.Lease, write.Seq = t.journal.lease, t.journal.seq+1
	mark := t.fill(write, then)
	for {
		watched, err := t.journal.store.Write(t.base, write)
		switch {
		case err == nil:
			t.journal.seq, t.journal.stored = write.Seq, mark
			if watched {
				t.noteWatched()
			}
			return nil
		case errors.Is(err, store.ErrBehind) && !write.Whole:
			t.journal.stored = task.Mark{}
			mark = t.fill(write, then)
		case !errors.Is(err, store.ErrUnavailable) || !pause(t.runner.life, retryPause):
			return err
		}
	}
}

func (t *Turn) fill(write *store.Write, then *task.Status) task.Mark {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := t.log.Status()
	if then != nil {
		status = then.TaskStatus
	}
	write.Whole, write.Chunk = t.journal.stored == task.Mark{}, t.log.Encode(t.journal.stored, then)
	write.State, write.At = status.State, *status.Timestamp
	if write.Whole && write.StartedAt.IsZero() { // the store may have lost that too
		write.StartedAt = t.startedAt
	}
	return t.log.Mark()
}

// noteWatched stops batching, since a reader on another replica is waiting for each delta.
func (t *Turn) noteWatched() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.watched && t.flushDue && !t.over.Load() {
		t.scheduleFlushLocked(true)
	}
	t.watched = true
}
