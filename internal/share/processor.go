package share

import (
	"maps"
	"sync"
	"time"
)

const (
	// PieceBytes is the least that counts as large work. Less than that is over before anyone waits for it.
	PieceBytes = 16 << 10
	// A stint is the work between two rests. Its size is about what one core reads, decodes or writes during one rest.
	stintBytes = 256 << 10
	rest       = time.Millisecond
	// A tenant's large work is forgotten after this long without any.
	stintLifetime = 100 * time.Millisecond
	// contestLifetime is how long after another tenant's request large work still rests.
	contestLifetime = 10 * time.Second
)

// Processor keeps large work from holding up other tenants. Go runs a goroutine for 10 ms before it looks for
// requests that have arrived, so a tenant's large work is done in stints, with a rest after each. The rests grow with
// the number of tenants that have large work, which leaves the cores idle for part of the time. A tenant that is alone
// never rests. It is safe for concurrent use.
type Processor struct {
	cores int

	mu sync.Mutex
	// latest is the tenant of the latest request. switchedAt is when a request last came from another tenant than the
	// one before it.
	latest     string
	switchedAt time.Time
	stints     map[string]*stint
	prunedAt   time.Time
}

// stint is a tenant's large work since its last rest.
type stint struct {
	bytes int
	// next is when its work may go on.
	next time.Time
}

// NewProcessor shares that many cores.
func NewProcessor(cores int) *Processor { return &Processor{cores: cores, stints: map[string]*stint{}} }

// Serve notes a tenant's request.
func (p *Processor) Serve(tenant string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest != tenant && p.latest != "" {
		p.switchedAt = now
	}
	p.latest = tenant
}

// Spend counts a piece of work that has just been done, and returns how long to rest before the next.
func (p *Processor) Spend(tenant string, bytes int, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.switchedAt) > contestLifetime {
		return 0
	}
	if now.Sub(p.prunedAt) > stintLifetime {
		maps.DeleteFunc(p.stints, func(_ string, s *stint) bool { return now.Sub(s.next) > stintLifetime })
		p.prunedAt = now
	}
	s := p.stints[tenant]
	if s == nil {
		s = &stint{}
		p.stints[tenant] = s
	}
	if s.next.Before(now) {
		s.next = now
	}
	s.bytes += bytes
	length := stintBytes * p.cores
	s.next = s.next.Add(time.Duration(s.bytes/length*len(p.stints)) * rest)
	s.bytes %= length
	return s.next.Sub(now)
}
