package telemetry

import "sync"

// resolved keeps the series that each key leads to, so that recording is one lookup however many series
// it touches. Keys must come from a bounded set.
type resolved[K comparable, V any] struct {
	resolve func(K) V
	mu      sync.RWMutex
	known   map[K]V
}

func (r *resolved[K, V]) get(key K) V {
	r.mu.RLock()
	value, found := r.known[key]
	r.mu.RUnlock()
	if found {
		return value
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known = map[K]V{}
	}
	value = r.resolve(key)
	r.known[key] = value
	return value
}

// reset makes every key resolve again, after some series were deleted.
func (r *resolved[K, V]) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.known)
}
