package redis

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
)

const (
	// A replica measures a server on each beat, and after writing this fraction of its capacity. That bounds
	// how much the other replicas can have added unseen.
	measuresPerFill = 100
	// A new turn must leave room for its tenant's data to grow by this fraction, so that the turns that are
	// running can finish.
	growthFraction = 16
	// fullLogInterval spaces the warnings that there is no room.
	fullLogInterval = time.Minute
)

// need says which scripts are refused first as Redis fills up.
type need int

const (
	toStart need = iota
	toGoOn
	// unrefusable is for what ends work or adds next to nothing.
	unrefusable
)

// tally is a size that is measured now and then, plus what this replica has sent that the measure may have missed.
type tally struct {
	// sent and answered are running totals, and correction turns the first into the size.
	sent, answered, correction int64
	// round is the gauge's when the size was measured.
	round int
}

func (t *tally) size() int64 { return t.sent + t.correction }

// gauge is how full one server is. What is used comes from Redis's own figure, so only the division among
// tenants is an estimate.
type gauge struct {
	mu sync.Mutex
	// capacity is 0 if there is nothing to divide.
	capacity int64
	used     tally
	held     map[string]*tally
	// unmeasured is how much was sent since the latest measure began.
	unmeasured int64
}

func (g *gauge) heldLocked(tenant string) *tally {
	if g.held[tenant] == nil {
		g.held[tenant] = &tally{}
	}
	return g.held[tenant]
}

// sendLocked counts bytes that are on their way, and returns what to call, unlocked, once Redis has answered.
func (g *gauge) sendLocked(tenant string, bytes int64) (answered func()) {
	held := g.heldLocked(tenant)
	g.used.sent, held.sent, g.unmeasured = g.used.sent+bytes, held.sent+bytes, g.unmeasured+bytes
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.used.answered, held.answered = g.used.answered+bytes, held.answered+bytes
	}
}

// grow queues a script that adds the route's bytes, and waits for its reply. Only the script can tell a retry
// or a repeat, which need no room, so it runs even if there is none. It is then told so, and given no data.
func (s *Store) grow(ctx context.Context, need need, route route, script *script, shard *shard, arguments func(room bool) []any) (any, error) {
	master, err := s.serverOf(ctx, shard)
	if err != nil {
		return nil, err
	}
	room := true
	if s.options.Shared() {
		g, bytes := &master.gauge, int64(route.bytes)
		g.mu.Lock()
		if need != unrefusable {
			room, err = s.hasRoomLocked(ctx, master, shard, need, route)
		}
		if room {
			defer g.sendLocked(route.tenant, bytes)()
		} else {
			route = writing(route.tenant, 0)
		}
		g.mu.Unlock()
		if err != nil {
			return nil, err
		}
	}
	reply, err := master.submit(ctx, route, script, shard, arguments(room)...).wait(ctx)
	if errors.Is(err, store.ErrFull) {
		s.warnOfFull(route.tenant, room)
	}
	return reply, err
}

func (s *Store) warnOfFull(tenant string, withinShare bool) {
	last, now := s.warnedAt.Load(), time.Now().UnixNano()
	if now-last > int64(fullLogInterval) && s.warnedAt.CompareAndSwap(last, now) {
		s.options.Logger.Warn("Redis has no room for a tenant until tasks expire", "tenant", tenant, "over_share", !withinShare)
	}
}

// hasRoomLocked reports whether a tenant's share has room for the route's bytes. It may have to measure first.
func (s *Store) hasRoomLocked(ctx context.Context, master *server, shard *shard, need need, route route) (bool, error) {
	g, bytes := &master.gauge, int64(route.bytes)
	if g.capacity > 0 && g.unmeasured+bytes > g.capacity/measuresPerFill {
		if err := master.measureLocked(ctx, writing(route.tenant, 0), shard); err != nil {
			return false, err
		}
	}
	allows := func(held int64) bool {
		more := bytes
		if need == toStart {
			more += held / growthFraction
		}
		return share.Limit{Capacity: g.capacity, Shared: s.options.Shared}.Allows(g.used.size(), held, more)
	}
	// Until the server is nearly full, it does not matter who holds what.
	if g.capacity == 0 || allows(g.used.size()) {
		return true, nil
	}
	held := g.heldLocked(route.tenant)
	if held.round != g.used.round {
		if err := s.measureHeldLocked(ctx, master, route.tenant, held); err != nil {
			return false, err
		}
	}
	return allows(held.size()), nil
}

// measureLocked lets go of the gauge's lock while it waits for Redis.
func (s *server) measureLocked(ctx context.Context, route route, shard *shard) error {
	g := &s.gauge
	answered := g.used.answered
	g.unmeasured = 0
	g.mu.Unlock()
	reply, err := s.submit(ctx, route, memoryScript, shard).row(ctx)
	g.mu.Lock()
	if err == nil {
		g.capacity, g.used.correction = reply.number(0), reply.number(1)-answered
		g.used.round++
	}
	return err
}

// measureHeldLocked sums a tenant's bytes on one server, and lets go of the gauge's lock meanwhile.
func (s *Store) measureHeldLocked(ctx context.Context, master *server, tenant string, held *tally) error {
	answered, round := held.answered, master.gauge.used.round
	master.gauge.mu.Unlock()
	bytes, err := s.heldOn(ctx, master, tenant)
	master.gauge.mu.Lock()
	if err == nil {
		held.correction, held.round = bytes-answered, round
	}
	return err
}

func (s *Store) heldOn(ctx context.Context, master *server, tenant string) (bytes int64, err error) {
	byMaster, err := s.shardsByMaster(ctx)
	if err != nil {
		return 0, err
	}
	var replies []pending
	for _, shard := range byMaster[master] {
		replies = append(replies, master.submit(ctx, writing(tenant, 0), heldScript, shard, tenant))
	}
	for _, p := range replies {
		reply, err := p.wait(ctx)
		if err != nil {
			return 0, err
		}
		counted, _ := reply.(int64)
		bytes += counted
	}
	return bytes, nil
}

// measureAll measures every master. The lanes report those that do not answer.
func (s *Store) measureAll(ctx context.Context) {
	byMaster, _ := s.shardsByMaster(ctx)
	var measures sync.WaitGroup
	for master, shards := range byMaster {
		measures.Go(func() {
			master.gauge.mu.Lock()
			defer master.gauge.mu.Unlock()
			_ = master.measureLocked(ctx, upkeep, shards[0])
		})
	}
	measures.Wait()
}

// ifRoom is data, or nothing if it would be refused.
func ifRoom[T []byte | string](room bool, data T) (sent T) {
	if room {
		return data
	}
	return sent
}
