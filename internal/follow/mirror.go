package follow

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// mirror feeds this replica's followers of a task that it does not hold, from the store.
type mirror struct {
	Feed
	hub *Hub
	key task.Key
	// midTurn says that the mirror is for a reader whose turn moved to another replica. Its reads count as work that
	// is under way. The request may still hold that turn's memory, so as new work they might never fit.
	midTurn bool
	// followers is guarded by the hub's lock.
	followers int

	// scale is the log's part of the footprint.
	scale share.Scale
	poked atomic.Bool
	// reads counts the reads that have begun. reading is held during each, and guards the rest.
	reads   atomic.Int64
	reading sync.Mutex
	seq     int64
	readErr error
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
			m.readLocked(m.hub.life)
		}()
	}
}

func (m *mirror) readLocked(ctx context.Context) {
	m.reads.Add(1)
	m.scale.UnderWay = m.seq > 0 || m.midTurn // only the first read for a new reader is new work
	record, err := m.hub.store.Follow(store.WithScale(ctx, &m.scale), m.key, m.seq)
	if err == nil && (record.Whole || record.Seq != m.seq) {
		m.seq = record.Seq
		m.apply(record)
	}
	held := View(&m.Feed, func(log *task.Log) int {
		if log == nil {
			return 0
		}
		return log.Weight()
	})
	m.scale.Set(held)
	m.readErr = err
	if err != nil && !transient(err) && ctx.Err() == nil {
		m.close(err)
	}
}

// transient reports whether an error may be gone by a later read: the store was away, or there was no memory.
func transient(err error) bool {
	return errors.Is(err, store.ErrUnavailable) || errors.Is(err, share.ErrNoRoom)
}

func (m *mirror) apply(record *store.Record) {
	var whole *task.Log
	if record.Whole {
		whole = task.Decode(record.Stored())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if whole != nil {
		m.log = whole
	} else {
		m.log.Extend(record.Stored())
	}
	if m.log.Settled() {
		m.wakeEveryoneLocked()
	} else {
		m.wakeReadersLocked()
	}
}
