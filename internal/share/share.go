// Package share divides a fixed capacity among tenants, by one rule and with no setting.
//
// A tenant may use idle capacity, but must leave free as much as it holds itself, or a tenth of the whole if
// that is less. So one busy tenant gets nine tenths, the next gets half of what is left, and there is always
// some for a tenant that holds little. Nothing is taken back, which keeps the rule to one comparison; the
// price is that the first busy tenant keeps its lead until its work ends.
package share

import "sync"

// Limit is a capacity, and whether it is shared.
type Limit struct {
	Capacity int64
	// Shared reports whether there are several tenants now. If not, or if it is nil, the one may take everything.
	Shared func() bool
}

// Allows reports whether a tenant that holds so much, of all that is used, may take more.
func (l Limit) Allows(used, held, more int64) bool {
	free := l.Capacity - used - more
	if l.Shared == nil || !l.Shared() || held+more <= 1 { // the last unit is for a tenant that has none
		return free >= 0
	}
	return free >= min(held+more, l.tenth())
}

// tenth is a tenth of the capacity, rounded so that it is 1 for a capacity of 2 and 0 for a capacity of 1.
func (l Limit) tenth() int64 { return (l.Capacity + 8) / 10 }

// Pool counts what each tenant holds of a limit. It is safe for concurrent use.
type Pool struct {
	limit Limit

	mu   sync.Mutex
	used int64
	held map[string]int64
}

// NewPool returns a pool of which nothing is used.
func NewPool(limit Limit) *Pool { return &Pool{limit: limit, held: map[string]int64{}} }

// Take gives a tenant more if the limit allows it.
func (p *Pool) Take(tenant string, more int64) bool {
	return p.takeIf(tenant, more, func(used, held int64) bool { return p.limit.Allows(used, held, more) })
}

func (p *Pool) takeIf(tenant string, more int64, allowed func(used, held int64) bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.held[tenant]
	if !allowed(p.used, held) {
		return false
	}
	p.used += more
	if held+more == 0 {
		delete(p.held, tenant)
	} else {
		p.held[tenant] = held + more
	}
	return true
}

// Force gives a tenant more even past the limit, for work that would otherwise be stranded.
func (p *Pool) Force(tenant string, more int64) {
	p.takeIf(tenant, more, func(int64, int64) bool { return true })
}

// Give returns what a tenant took.
func (p *Pool) Give(tenant string, taken int64) { p.Force(tenant, -taken) }
