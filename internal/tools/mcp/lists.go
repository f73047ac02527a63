package mcp

import (
	"crypto/sha256"
	"sync"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/tools"
)

// CountIn has lists of tools count against a budget from now on.
func (p *Pool) CountIn(memory *share.Memory) { p.memory.Store(memory) }

// newFootprint returns nil, which counts nothing, if there is no budget.
func (p *Pool) newFootprint(tenant string) *share.Footprint {
	if memory := p.memory.Load(); memory != nil {
		return memory.NewFootprint(tenant)
	}
	return nil
}

// toolLists lets the sessions of a server that were shown the very same tools share one copy. It counts against the
// tenant that listed it first, until the last of them lets go. The zero value is empty.
type toolLists struct {
	mu       sync.Mutex
	byDigest map[[sha256.Size]byte]*toolList
}

type toolList struct {
	tools     []*tools.Tool
	footprint *share.Footprint
	sessions  int
}

// keep returns the copy to use of a list that the footprint counts. The caller releases the footprint, and later the copy.
func (l *toolLists) keep(digest [sha256.Size]byte, found []*tools.Tool, footprint *share.Footprint) (kept []*tools.Tool, release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := l.byDigest[digest]
	if list == nil {
		if l.byDigest == nil {
			l.byDigest = map[[sha256.Size]byte]*toolList{}
		}
		footprint.Hold()
		list = &toolList{tools: found, footprint: footprint}
		l.byDigest[digest] = list
	}
	list.sessions++
	return list.tools, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		list.sessions--
		if list.sessions == 0 {
			list.footprint.Release()
			delete(l.byDigest, digest)
		}
	}
}
