package turn

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/follow"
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
	// stepFlushDelay lets a recorded step share its write with the start of the next.
	stepFlushDelay = 2 * time.Millisecond
	// retryPause spaces attempts while the store is away.
	retryPause = 200 * time.Millisecond
)

// journal copies a turn's log from its feed to the store. With no store it does nothing.
type journal struct {
	store        store.Writer
	lease        store.Lease
	feed         *follow.Feed
	maxBlobBytes int
	// life ends the attempts to reach a store that is away.
	life context.Context
	// epoch is what the replica's flush ticks count from.
	epoch   time.Time
	onTimer func()

	// blobs are not stored yet. The feed's lock guards them, so that each is written with its step.
	blobs []store.Blob
	// news says that the log has something for its parent to show. The feed's lock guards it too.
	news bool

	// writing is a lock that is held during a write, and guards seq and stored. It is a channel because a write lasts
	// as long as the store is away, and tests with a fake clock can see a goroutine wait only on a channel.
	writing chan struct{}
	seq     int64
	stored  task.Mark

	// mu guards the rest.
	mu        sync.Mutex
	startedAt time.Time
	timer     *time.Timer
	delay     time.Duration
	// due says that the timer is set, watched that a reader on another replica waits for each delta, and
	// closed that only the last write is left.
	due, watched, closed bool
}

func (j *journal) started() time.Time {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.startedAt
}

func (j *journal) setStartedAt(at time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.startedAt = at
}

// schedule has what was just added stored with the next batch or, if it is a step, in a moment.
func (j *journal) schedule(step bool) {
	if j.store == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.due && (j.watched || !step):
	case j.watched:
		j.setTimerLocked(0)
	case step:
		j.setTimerLocked(stepFlushDelay)
	default:
		j.delay = min(max(2*j.delay, firstFlushDelay), maxFlushDelay)
		j.setTimerLocked(j.delay - (time.Since(j.epoch)+j.delay)%flushTick)
	}
}

func (j *journal) setTimerLocked(delay time.Duration) {
	j.due = true
	if j.timer == nil {
		j.timer = time.AfterFunc(delay, j.onTimer)
	} else {
		j.timer.Reset(delay)
	}
}

// noteWatched stops batching.
func (j *journal) noteWatched() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.watched && j.due {
		j.setTimerLocked(0)
	}
	j.watched = true
}

// clearTimer reports whether flushes are still wanted.
func (j *journal) clearTimer(closing bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.due {
		j.timer.Stop()
	}
	j.due, j.closed = false, j.closed || closing
	return !j.closed
}

// exclusively runs one writer at a time.
func (j *journal) exclusively(write func() error) error {
	if j.store == nil {
		return nil
	}
	j.writing <- struct{}{}
	defer func() { <-j.writing }()
	return write()
}

// flush returns once the store has the log so far. A startedAt that is not zero records that a queued turn
// is about to call its agent.
func (j *journal) flush(ctx context.Context, startedAt time.Time) error {
	return j.exclusively(func() error {
		if !j.clearTimer(false) || startedAt.IsZero() && follow.View(j.feed, j.hasStored) {
			return nil
		}
		return j.write(ctx, &store.Write{StartedAt: startedAt}, nil)
	})
}

func (j *journal) hasStored(log *task.Log) bool { return log.Mark() == j.stored && len(j.blobs) == 0 }

// commit stores the rest of the log, with its last status unless that is nil, and gives up the lease.
func (j *journal) commit(ctx context.Context, last *task.Status, then store.Disposition, wait time.Duration) error {
	return j.exclusively(func() error {
		if then == store.Finish {
			j.stored = task.Mark{} // compacts the log into one chunk
		}
		return j.write(ctx, &store.Write{Then: then, Wait: wait}, last)
	})
}

// commitAlone finishes the task with nothing more than a status, for a log that cannot be encoded.
func (j *journal) commitAlone(ctx context.Context, last *task.Status) error {
	return j.exclusively(func() error {
		return j.send(ctx, &store.Write{
			Chunk: task.NewLog(j.lease.ID).Encode(task.Mark{}, last), State: last.State, At: *last.Timestamp, Then: store.Finish,
		})
	})
}

// write sends what the store lacks, or the whole log if the store has lost part of it.
func (j *journal) write(ctx context.Context, write *store.Write, last *task.Status) error {
	for {
		mark := follow.View(j.feed, func(log *task.Log) task.Mark { return j.fill(write, log, last) })
		if write.Whole && write.StartedAt.IsZero() { // the store may have lost that too
			write.StartedAt = j.started()
		}
		err := j.send(ctx, write)
		if err == nil {
			j.stored = mark
		} else if errors.Is(err, store.ErrUnavailable) { // the write may have been stored, so the next one takes a new number and is whole
			j.seq, j.stored = write.Seq, task.Mark{}
		}
		if !errors.Is(err, store.ErrBehind) || write.Whole {
			return err
		}
		j.stored = task.Mark{}
	}
}

func (j *journal) fill(write *store.Write, log *task.Log, last *task.Status) task.Mark {
	status := log.Status()
	if last != nil {
		status = last.TaskStatus
	}
	write.State, write.At = status.State, *status.Timestamp
	write.Whole, write.Chunk, write.Steps = j.stored == task.Mark{}, log.Encode(j.stored, last), log.EncodeSteps(j.stored)
	write.Blobs, write.MaxBlobBytes, j.blobs = append(write.Blobs, j.blobs...), j.maxBlobBytes, nil
	write.News, j.news = write.News || j.news, false
	return log.Mark()
}

// send repeats a write for as long as the store is away.
func (j *journal) send(ctx context.Context, write *store.Write) error {
	write.Lease, write.Seq = j.lease, j.seq+1
	watched, err := retryWhileAway(j.life, func() (bool, error) { return j.store.Write(ctx, write) })
	if err == nil {
		j.seq = write.Seq
	}
	if watched {
		j.noteWatched()
	}
	return err
}

// retryWhileAway repeats an operation while the store is away, until ctx ends.
func retryWhileAway[T any](ctx context.Context, operation func() (T, error)) (T, error) {
	for {
		result, err := operation()
		if !errors.Is(err, store.ErrUnavailable) {
			return result, err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return result, err
		}
	}
}
