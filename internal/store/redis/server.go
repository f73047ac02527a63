package redis

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/store"
)

// kind names a lane. Each has its own pipeline, and so never waits for another's bytes to cross the network.
type kind int

const (
	leases kind = iota
	smallWrites
	smallReads
	largeWrites
	largeReads
	kinds
)

const (
	// smallBytes is the most that a small read or write carries.
	smallBytes = 32 << 10
	// scriptBytes is what running a script counts as, beside the data that it carries.
	scriptBytes = 2 << 10
)

// route says in which lane a script waits, which tenant it is queued under, and how many bytes it counts as.
type route struct {
	kind   kind
	tenant string
	bytes  int
}

// Work that a replica does for all tenants waits in the lanes under names that no tenant has. Probes have their own,
// since anyone can cause one.
var upkeep, probing = leasing("\nupkeep"), leasing("\nprobe")

func leasing(tenant string) route { return route{leases, tenant, scriptBytes} }

func writing(tenant string, bytes int) route {
	if bytes > smallBytes {
		return route{largeWrites, tenant, bytes}
	}
	return route{smallWrites, tenant, scriptBytes + bytes}
}

// reading is the route of a script that replies with up to so many bytes.
func reading(tenant string, bytes int) route {
	if bytes > smallBytes {
		return route{largeReads, tenant, bytes}
	}
	return route{smallReads, tenant, max(bytes, scriptBytes)}
}

// server is a replica's traffic to one master.
type server struct {
	client  goredis.UniversalClient
	options *Options
	lanes   [kinds]lane
	// silent says that leases or small writes timed out, and nothing has been answered since. Only one
	// pipeline a lane then waits to find out more.
	silent atomic.Bool
	gauge  gauge

	mu sync.Mutex
	// failedAt is the latest failure of an outage that is not yet over.
	failedAt time.Time
}

// serverOf tells the masters of a cluster apart, so that a frozen one holds up no other.
func (s *Store) serverOf(ctx context.Context, shard *shard) (*server, error) {
	if shard == nil {
		return nil, store.ErrNotFound
	}
	var address string
	if cluster, ok := s.client.(*goredis.ClusterClient); ok {
		master, err := cluster.MasterForKey(ctx, shard.prefix)
		if err != nil {
			return nil, unavailable(err)
		}
		address = master.Options().Addr
	}
	known, ok := s.servers.Load(address)
	if !ok {
		added := &server{client: s.client, options: &s.options, gauge: gauge{held: map[string]*tally{}}}
		for k := range kinds {
			added.lanes[k].server, added.lanes[k].kind = added, k
		}
		known, _ = s.servers.LoadOrStore(address, added)
	}
	return known.(*server), nil
}

func (s *Store) shardsByMaster(ctx context.Context) (map[*server][]*shard, error) {
	byMaster := map[*server][]*shard{}
	for _, shard := range s.shards {
		master, err := s.serverOf(ctx, shard)
		if err != nil {
			return nil, err
		}
		byMaster[master] = append(byMaster[master], shard)
	}
	return byMaster, nil
}

// report takes the outcome of a pipeline, and keeps an outage to two log lines. A Redis that refuses only
// writes still answers reads, so an outage is over only when a few beats have passed without a failure.
func (s *server) report(from kind, err error) {
	// A read or a large write can run out of time on a server that is well.
	if errors.Is(err, goredis.ErrClosed) || timedOut(err) && from != leases && from != smallWrites {
		return
	}
	s.silent.Store(timedOut(err))
	if cluster, ok := s.client.(*goredis.ClusterClient); ok && err != nil {
		cluster.ReloadState(context.Background()) // a replica may have taken the server's place
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch inOutage := !s.failedAt.IsZero(); {
	case err != nil:
		if !inOutage {
			s.options.Logger.Warn("Redis is unavailable", "error", err)
		}
		s.failedAt = time.Now()
	case inOutage && time.Since(s.failedAt) > 2*store.BeatInterval:
		s.options.Logger.Info("Redis is available again")
		s.failedAt = time.Time{}
	}
}
