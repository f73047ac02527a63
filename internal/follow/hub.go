// Package follow lets readers follow a task wherever it runs.
//
// The replica that holds a task publishes its log as a feed, and its readers follow that directly, each
// with a cursor of its own. Readers on other replicas share a mirror, which is a feed filled from the store.
package follow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// ErrShuttingDown ends a reader, or refuses a turn, on a replica that is leaving.
var ErrShuttingDown = errors.New("shutting down")

// Source is the part of a store that mirrors read.
type Source interface {
	Follow(ctx context.Context, key task.Key, afterSeq int64) (*store.Record, error)
}

// Hub leads one replica's readers to the feed of each task.
type Hub struct {
	store    Source
	memory   *share.Memory
	draining atomic.Bool
	// life ends at Close.
	life    context.Context
	endLife context.CancelFunc

	// mu guards the maps, and each mirror's count of followers.
	mu      sync.Mutex
	live    map[task.Key]*Feed
	mirrors map[task.Key]*mirror
}

// NewHub returns a hub with no feeds.
func NewHub(source Source, memory *share.Memory) *Hub {
	h := &Hub{store: source, memory: memory, live: map[task.Key]*Feed{}, mirrors: map[task.Key]*mirror{}}
	h.life, h.endLife = context.WithCancel(context.Background())
	return h
}

// Publish leads a task's readers to the feed of a turn that runs here.
func (h *Hub) Publish(key task.Key, feed *Feed) {
	h.mu.Lock()
	h.live[key] = feed
	stale := h.mirrors[key]
	delete(h.mirrors, key)
	h.mu.Unlock()
	if stale != nil {
		stale.close(errMoved)
	}
}

// Withdraw sends new readers to the store. It comes before a turn's last write, which other replicas may
// show before the feed does.
func (h *Hub) Withdraw(key task.Key, feed *Feed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.live[key] == feed {
		delete(h.live, key)
	}
}

// Join returns a follower of a feed whose turn has not ended. If onClose is set, closing the follower calls it.
func (h *Hub) Join(key task.Key, feed *Feed, onClose func()) *Follower {
	feed.footprint.Hold()
	return &Follower{hub: h, key: key, feed: feed, release: onClose}
}

// Follow returns a follower of a task, which the caller must close.
func (h *Hub) Follow(ctx context.Context, key task.Key) (*Follower, error) {
	return h.FollowFor(ctx, key, nil)
}

// FollowFor is Follow for a request, whose footprint counts the task if it has to be read from the store.
func (h *Hub) FollowFor(ctx context.Context, key task.Key, footprint *share.Footprint) (*Follower, error) {
	follower, err := h.attach(ctx, key, footprint, false)
	if err != nil {
		follower.Close()
		return nil, err
	}
	return follower, nil
}

// JoinLive returns a follower of a task that runs here, or else nil.
func (h *Hub) JoinLive(key task.Key) *Follower {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.joinLiveLocked(key)
}

func (h *Hub) joinLiveLocked(key task.Key) *Follower {
	if feed := h.live[key]; feed != nil {
		return h.Join(key, feed, nil)
	}
	return nil
}

// attach returns a follower of the task's feed, which the caller must close whatever the error. A mirror is at
// least as new as the call. If the store is unavailable it catches up later.
func (h *Hub) attach(ctx context.Context, key task.Key, footprint *share.Footprint, midTurn bool) (*Follower, error) {
	h.mu.Lock()
	if live := h.joinLiveLocked(key); live != nil {
		h.mu.Unlock()
		return live, nil
	}
	if h.life.Err() != nil {
		h.mu.Unlock()
		return &Follower{closed: true}, ErrShuttingDown
	}
	m := h.mirrors[key]
	if m == nil {
		m = &mirror{hub: h, key: key, midTurn: midTurn}
		footprint.Hold()
		if footprint == nil {
			footprint = h.memory.NewFootprint(key.Tenant)
		}
		m.footprint, m.scale.Footprint, h.mirrors[key] = footprint, footprint, m
	}
	m.followers++
	follower := h.Join(key, &m.Feed, func() { h.detach(m) })
	h.mu.Unlock()
	return follower, m.refresh(context.WithoutCancel(ctx))
}

func (h *Hub) detach(m *mirror) {
	h.mu.Lock()
	defer h.mu.Unlock()
	m.followers--
	if m.followers > 0 {
		return
	}
	m.scale.Drop()
	m.footprint.Release()
	if h.mirrors[m.key] == m {
		delete(h.mirrors, m.key)
	}
}

func (h *Hub) mirrorOf(key task.Key) *mirror {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.mirrors[key]
}

func (h *Hub) allMirrors() []*mirror {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.mirrors))
}

// Awaited reports whether a reader here follows a task that this replica does not hold.
func (h *Hub) Awaited(key task.Key) bool { return h.mirrorOf(key) != nil }

// AwaitedWhileParked reports whether readers here hold a copy of a task that waits for input.
func (h *Hub) AwaitedWhileParked(key task.Key) bool {
	m := h.mirrorOf(key)
	return m != nil && View(&m.Feed, func(log *task.Log) bool { return log != nil && task.Parked(log.Status().State) })
}

// Wake has a task's mirror read the store, in the background.
func (h *Hub) Wake(key task.Key) {
	if m := h.mirrorOf(key); m != nil {
		m.poke()
	}
}

// Poll wakes every mirror, which makes up for any wake that was lost.
func (h *Hub) Poll() {
	for _, m := range h.allMirrors() {
		m.poke()
	}
}

// Drain ends the streams of parked tasks from now on, since they have nothing to wait for here.
func (h *Hub) Drain() {
	h.draining.Store(true)
	for _, m := range h.allMirrors() {
		m.Update(func(*task.Log) {})
	}
}

// Close ends every reader.
func (h *Hub) Close() {
	h.endLife()
	for _, m := range h.allMirrors() {
		m.close(ErrShuttingDown)
	}
}
