package follow

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// Follower is one reader of a task. It stays with the task when that moves between replicas. It is
// not safe for concurrent use.
type Follower struct {
	hub     *Hub
	key     task.Key
	feed    *Feed
	release func()
	closed  bool
	sleeper
}

// Close lets the task go. Its turn is not affected, unless it is unstored.
func (f *Follower) Close() {
	if f.closed {
		return
	}
	f.closed = true
	if f.wake != nil {
		f.feed.forget(&f.sleeper)
	}
	f.feed.footprint.Release()
	if f.release != nil {
		f.release()
	}
}

// Key names the task.
func (f *Follower) Key() task.Key { return f.key }

// Task is the task as it stands.
func (f *Follower) Task() *a2a.Task { return View(f.feed, (*task.Log).Task) }

// TaskAtTurnStart is the task as it was when its latest message arrived.
func (f *Follower) TaskAtTurnStart() *a2a.Task { return View(f.feed, (*task.Log).TaskAtTurnStart) }

// State is the task's state.
func (f *Follower) State() a2a.TaskState { return View(f.feed, (*task.Log).Status).State }

// LogIfPast returns a copy of the task's log, or nil if it still ends at the cursor.
func (f *Follower) LogIfPast(seen task.Cursor) *task.Log {
	return View(f.feed, func(log *task.Log) *task.Log {
		if log == nil || log.End() == seen { // there is none while the store is away after a move
			return nil
		}
		return log.Clone()
	})
}

// InterruptionOf says how the turn of a message was cut off, if it is the task's latest and was.
func (f *Follower) InterruptionOf(messageID string) task.Interruption {
	return View(f.feed, func(log *task.Log) task.Interruption {
		if log.Prompt().Message.ID != messageID {
			return ""
		}
		return log.Interruption()
	})
}

// Wait returns the task once it has finished or is parked.
func (f *Follower) Wait(ctx context.Context) (settled *a2a.Task, err error) {
	err = f.Await(ctx, func(log *task.Log) bool {
		if log.Settled() {
			settled = log.Task()
		}
		return settled != nil
	})
	return settled, err
}

// Await returns once ready does, asking it under the feed's lock whenever the turn may have settled.
func (f *Follower) Await(ctx context.Context, ready func(*task.Log) bool) error {
	return f.watch(ctx, false, ready, f.sleep)
}

// watch is Await that can ask after every entry, and that calls sleep to wait for a wake.
func (f *Follower) watch(ctx context.Context, everyEntry bool, ready func(*task.Log) bool, sleep func(context.Context) error) error {
	for {
		done, closed := f.check(everyEntry, ready)
		switch {
		case done:
			return nil
		case errors.Is(closed, errMoved):
			if err := f.move(ctx); err != nil {
				return err
			}
			continue
		case closed != nil:
			return closed
		}
		if err := sleep(ctx); err != nil {
			return err
		}
	}
}

func (f *Follower) sleep(ctx context.Context) error {
	select {
	case <-f.wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// move goes to the task's new feed, or stays with the old one if there is none.
func (f *Follower) move(ctx context.Context) error {
	midTurn := View(f.feed, func(log *task.Log) bool { return log != nil && !log.Settled() })
	next, err := f.hub.attach(ctx, f.key, nil, midTurn)
	if err != nil && !transient(err) {
		next.Close()
		return err
	}
	f.Close()
	f.feed, f.release, f.closed = next.feed, next.release, false
	return nil
}

// check asks ready and, if there is reason to wait, lists the follower to be woken, in one step.
func (f *Follower) check(everyEntry bool, ready func(*task.Log) bool) (done bool, closed error) {
	feed := f.feed
	feed.mu.Lock()
	defer feed.mu.Unlock()
	if feed.log != nil && ready(feed.log) {
		return true, nil
	}
	if feed.closed != nil || f.listed {
		return false, feed.closed
	}
	if f.wake == nil {
		f.wake = make(chan struct{}, 1)
	}
	f.listed = true
	if everyEntry {
		feed.readers = append(feed.readers, &f.sleeper)
	} else {
		feed.waiters = append(feed.waiters, &f.sleeper)
	}
	return false, nil
}
