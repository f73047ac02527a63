package turn

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// mirror feeds this replica's followers of a task that it does not hold, from the store.
type mirror struct {
	feed
	runner *Runner
	key    task.Key
	// followers is guarded by the runner's lock.
	followers int

	poked atomic.Bool
	// reads counts the reads that have begun. reading is held during each, and guards the rest.
	reads   atomic.Int64
	reading sync.Mutex
	seq     int64
	readErr error
}

// attach finds the feed of a task, and returns it with the function that lets it go. A mirror is at
// least as new as the call. If the store is unavailable the feed is returned beside the error, and
// catches up later.
func (r *Runner) attach(ctx context.Context, key task.Key) (*feed, func(), error) {
	r.mu.Lock()
	// The store may already be showing the ending of a turn that is over.
	if t := r.turns[key]; t != nil && !t.over.Load() {
		r.mu.Unlock()
		return &t.feed, nil, nil
	}
	if r.life.Err() != nil {
		r.mu.Unlock()
		return nil, nil, ErrShuttingDown
	}
	m := r.mirrors[key]
	if m == nil {
		m = &mirror{runner: r, key: key}
		r.mirrors[key] = m
	}
	m.followers++
	r.mu.Unlock()
	return &m.feed, m.leave, m.refresh(context.WithoutCancel(ctx))
}

func (m *mirror) leave() {
	r := m.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.followers--; m.followers == 0 && r.mirrors[m.key] == m {
		delete(r.mirrors, m.key)
	}
}

// refresh returns after a read that began after the call, which callers that arrive together share.
func (m *mirror) refresh(ctx context.Context) error {
	before := m.reads.Load()
	m.reading.Lock()
	defer m.reading.Unlock()
	if m.reads.Load() == before {
		m.readLocked(ctx)
	}
	return m.readErr
}

// poke refreshes in the background.
func (m *mirror) poke() {
	if !m.poked.Swap(true) {
		go func() {
			m.reading.Lock()
			defer m.reading.Unlock()
			m.poked.Store(false)
			m.readLocked(m.runner.life)
		}()
	}
}

func (m *mirror) readLocked(ctx context.Context) {
	m.reads.Add(1)
	record, err := m.runner.options.Store.Follow(ctx, m.key, m.seq)
	if err == nil && (record.Whole || record.Seq != m.seq) {
		m.seq, err = record.Seq, m.apply(record)
	}
	if m.readErr = err; err != nil && !errors.Is(err, store.ErrUnavailable) && ctx.Err() == nil {
		m.close(err)
	}
}

func (m *mirror) apply(record *store.Record) (err error) {
	var whole *task.Log
	if record.Whole {
		if whole, err = task.Decode(m.key.ID, record.Chunks); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if whole != nil {
		m.log = whole
	} else if err := m.log.Extend(record.Chunks); err != nil {
		return err
	}
	if m.log.Settled() {
		m.wakeEveryoneLocked()
	} else {
		m.wakeReadersLocked()
	}
	return nil
}
