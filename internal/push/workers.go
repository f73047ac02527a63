package push

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	maxWorkers = 1024
	// bytesPerWorker is the size of a body for which its job counts as one more worker.
	bytesPerWorker = 64 << 10
	// crowdedFor is how long after a refusal a tenant is taken to have work waiting. Claims repeat each beat.
	crowdedFor = 2 * store.BeatInterval
)

// workerLimit leaves most of the process's files to turns and requests.
func workerLimit() int {
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // it fails only for a bad argument
	return max(2, int(min(maxWorkers, files.Cur/8)))
}

// workers bounds a replica's jobs, each of which is one goroutine and at most one connection. A webhook has at
// most one job, and tenants share the jobs by the rule of package share.
type workers struct {
	pool *share.Pool
	// heaviest is the most workers that one job counts as. It is low enough that the job still fits when another
	// tenant has taken all that it may.
	heaviest int64

	// mu guards the maps.
	mu      sync.Mutex
	busy    map[hookName]*worker
	refused map[string]time.Time
}

type hookName struct {
	task.Key
	id string
}

// worker is one job's part of the limit.
type worker struct {
	name   hookName
	weight int64
	// replaced says that the webhook has a newer version or lease, which waits for this job to end.
	replaced atomic.Bool
}

func newWorkers(limit int) *workers {
	// The last tenth is kept back even from a lone tenant, which loses little since its work only waits.
	pool := share.NewPool(share.Limit{Capacity: int64(limit), Shared: func() bool { return true }})
	return &workers{pool: pool, heaviest: int64(max(1, limit/24)), busy: map[hookName]*worker{}, refused: map[string]time.Time{}}
}

func (w *workers) weigh(bodyBytes int) int64 {
	return min(int64(1+bodyBytes/bytesPerWorker), w.heaviest)
}

// take returns a worker for a webhook whose next body is about so large, or nil if it must wait in the store.
func (w *workers) take(hook *store.Hook, bodyBytes int) *worker {
	name := hookName{hook.Key, hook.ID}
	w.mu.Lock()
	defer w.mu.Unlock()
	if current := w.busy[name]; current != nil {
		current.replaced.Store(true)
		return nil
	}
	taken := &worker{name: name, weight: w.weigh(bodyBytes)}
	if !w.pool.Take(hook.Tenant, taken.weight) {
		w.refused[hook.Tenant] = time.Now()
		return nil
	}
	w.busy[name] = taken
	return taken
}

// grow reports whether a worker may send a body so large. Only its job calls it.
func (w *workers) grow(taken *worker, bodyBytes int) bool {
	more := w.weigh(bodyBytes) - taken.weight
	if more <= 0 {
		return true
	}
	if !w.pool.Take(taken.name.Tenant, more) {
		return false
	}
	taken.weight += more
	return true
}

func (w *workers) release(taken *worker) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.busy, taken.name)
	w.pool.Give(taken.name.Tenant, taken.weight)
}

// crowded reports whether a tenant has webhooks that wait for a worker.
func (w *workers) crowded(tenant string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.refused[tenant]) < crowdedFor {
		return true
	}
	delete(w.refused, tenant)
	return false
}
