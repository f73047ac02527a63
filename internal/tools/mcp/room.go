package mcp

import (
	"cmp"
	"math"

	"github.com/aura-gateway/aura/internal/share"
)

// loss is what closing a session would cost, least first.
type loss int

const (
	lossNone loss = iota
	// lossWarmth means that a turn must open another session, or reach this one by its id.
	lossWarmth
	// lossState means that a waiting task must set its state up again.
	lossState
	// lossWork means that a call or a running turn would be harmed, so the session is never closed for room.
	lossWork
)

func (p *Pool) lossLocked(s *session) loss {
	held, hasTasks := p.heldLocked(s), len(s.tasks) > 0
	onlyHere := hasTasks && !s.source.resumable()
	switch {
	case s.users > 0 || held && onlyHere:
		return lossWork
	case onlyHere:
		return lossState
	case held || hasTasks:
		return lossWarmth
	}
	return lossNone
}

// makeRoomLocked reports whether a tenant may open a session. Past its share it may only replace one, of
// its own or of a tenant that holds at least as many, which leaves the free places to the others.
func (p *Pool) makeRoomLocked(tenant string) bool {
	limit := share.Limit{Capacity: int64(p.options.MaxSessions), Shared: p.options.Shared}
	if limit.Allows(int64(len(p.sessions)), int64(p.held[tenant]), 1) {
		return true
	}
	var best *candidate
	for _, s := range p.sessions {
		c := candidate{session: s, loss: p.lossLocked(s), held: math.MaxInt}
		for _, user := range s.tenants {
			c.held = min(c.held, p.held[user])
		}
		if c.loss < lossWork && c.held >= p.held[tenant] && (best == nil || c.before(best)) {
			best = new(c)
		}
	}
	if best != nil {
		p.removeLocked(best.session)
	}
	return best != nil
}

// candidate is a session that could be closed to make room.
type candidate struct {
	session *session
	loss    loss
	// held is the fewest sessions that any of its tenants holds.
	held int
}

func (c *candidate) before(other *candidate) bool {
	return cmp.Or(cmp.Compare(c.loss, other.loss), cmp.Compare(other.held, c.held), c.session.lastUsed.Compare(other.session.lastUsed)) < 0
}
