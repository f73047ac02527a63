package redis_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// The two stores share no logic, so each is a model of the other.
func TestAgreesWithTheMemoryStore(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			shared := open(t, redis.Options{URL: server.URL, Prefix: t.Name(), LeaseTTL: time.Hour})
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, model: memory.New(memory.Options{LeaseTTL: time.Hour})}
			for range 1000 {
				operation := g.operation()
				got, gotErr := operation(shared)
				want, wantErr := operation(g.model)
				storetest.Is(t, gotErr, wantErr)
				storetest.Equal(t, got, want)
			}
		})
	}
}

type generator struct {
	*rand.Rand
	t      *testing.T
	model  store.Store
	leases []store.Lease
}

func (g *generator) rarely() bool { return g.IntN(6) == 0 }

func (g *generator) at() time.Time {
	return storetest.Epoch.Add(time.Duration(g.IntN(20)) * time.Millisecond)
}

// operation is mostly one that a correct replica would make, and sometimes a stale or wrong one.
func (g *generator) operation() func(store.Store) (any, error) {
	ctx, contextID := g.t.Context(), strconv.Itoa(g.IntN(3))
	message := storetest.Message(alice, contextID, strconv.Itoa(g.IntN(150)))
	lease := message.Lease
	if len(g.leases) > 0 {
		lease = g.leases[len(g.leases)-1-g.IntN(min(len(g.leases), 12))]
	}
	var seq int64
	if record, err := g.model.Read(ctx, lease.Key); err == nil {
		seq = record.Seq
	}
	if g.rarely() {
		seq = max(0, seq+g.Int64N(5)-2)
	}
	switch g.IntN(16) {
	case 0:
		message.Lease, message.AfterSeq = storetest.NewLease(lease.Key), seq
		fallthrough
	case 1, 2:
		message.Ordered, message.LookupOnly, message.MaxQueued, message.At = !g.rarely(), g.rarely(), g.IntN(60), g.at()
		message.Fingerprint[0], message.Supersedes = byte(g.IntN(2)), lease.ID
		g.leases = append(g.leases, message.Lease)
		return func(s store.Store) (any, error) { return s.Admit(ctx, message) }
	case 3, 4, 5, 6:
		then := store.Disposition(g.IntN(4))
		write := &store.Write{
			Lease: lease, Seq: seq + 1, Whole: g.rarely(), Chunk: message.Chunk[:g.IntN(2)], At: g.at(), Then: then, Wait: time.Hour,
			State: cmp.Or(map[store.Disposition]a2a.TaskState{store.Park: a2a.TaskStateAuthRequired, store.Finish: a2a.TaskStateRejected}[then], a2a.TaskStateWorking),
		}
		write.Steps, write.MaxBlobBytes = message.Chunk[g.IntN(2):], 1+g.IntN(8)
		for range g.IntN(3) {
			write.Blobs = append(write.Blobs, store.Blob{Name: strconv.Itoa(g.IntN(6)), Data: message.Chunk})
		}
		if g.rarely() {
			write.StartedAt = g.at()
		}
		return func(s store.Store) (any, error) { return s.Write(ctx, write) }
	case 7:
		lease, force := storetest.NewLease(lease.Key), g.rarely()
		g.leases = append(g.leases, lease)
		return func(s store.Store) (any, error) { return s.Claim(ctx, lease, force) }
	case 8:
		return func(s store.Store) (any, error) { return s.Follow(ctx, lease.Key, max(0, seq-1)) }
	case 9:
		return func(s store.Store) (any, error) { return s.Renew(ctx, g.leases[max(0, len(g.leases)-30):]) }
	case 10:
		return func(s store.Store) (any, error) { return nil, s.RequestCancel(ctx, lease.Key) }
	case 11:
		return func(s store.Store) (any, error) { return s.Earlier(ctx, lease.Key, int(seq)) }
	case 12:
		return func(s store.Store) (any, error) {
			keys := storetest.NewReplica(g.t, s).Orphans()
			slices.SortFunc(keys, func(a, b task.Key) int { return cmp.Compare(a.ID, b.ID) })
			return keys, nil
		}
	case 13:
		return func(s store.Store) (any, error) { return s.Load(ctx, lease.Key) }
	case 14:
		return func(s store.Store) (any, error) { return s.Blobs(ctx, lease.Key, strings.Split("012345", "")) }
	default:
		query := &store.Query{Caller: alice, ContextID: contextID[:g.IntN(2)], Since: g.at(), After: store.Position{At: g.at(), ID: lease.ID}, Limit: 4}
		return func(s store.Store) (any, error) { return s.List(ctx, query) }
	}
}
