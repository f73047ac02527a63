package memory

import (
	"container/heap"

	"github.com/aura-gateway/aura/internal/task"
)

// What bookkeeping costs on the heap, with the slack of maps and trees. A test holds these
// against the runtime's own figures.
const (
	callerBytes       = 450
	conversationBytes = 400
	laterTurnsBytes   = 640
	laterTaskBytes    = 300
	laterMessageBytes = 100
	tailSlotBytes     = 40
	blobSetBytes      = 450
)

func callerCost(name task.Caller) int64 { return callerBytes + int64(len(name.Tenant)+len(name.User)) }

type tenant struct {
	bytes int64
	// oldest and newest are the ends of its list of finished conversations.
	oldest, newest *conversation
	heapIndex      int
}

// tenantHeap has on top the tenant holding most, of those with something to drop.
type tenantHeap []*tenant

func (h tenantHeap) Len() int { return len(h) }

func (h tenantHeap) Less(i, j int) bool { return h[i].bytes > h[j].bytes }

func (h tenantHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *tenantHeap) Push(added any) {
	t := added.(*tenant)
	t.heapIndex = len(*h)
	*h = append(*h, t)
}

func (h *tenantHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return t
}

func (s *Store) tenantLocked(name string) *tenant {
	if s.tenants[name] == nil {
		s.tenants[name] = &tenant{}
	}
	return s.tenants[name]
}

func (s *Store) chargeTenantLocked(t *tenant, bytes int64) {
	s.bytes += bytes
	t.bytes += bytes
	if t.oldest != nil {
		heap.Fix(&s.largest, t.heapIndex)
	}
}

// chargeLocked adds to the size of a conversation that is not idle.
func (s *Store) chargeLocked(c *conversation, bytes int64) {
	c.bytes += bytes
	s.busyBytes += bytes
	s.chargeTenantLocked(c.caller.tenant, bytes)
}

// markIdleLocked makes a conversation droppable if nothing in it is unfinished.
func (s *Store) markIdleLocked(c *conversation) {
	if c == nil || c.unfinished > 0 {
		return
	}
	t := c.caller.tenant
	c.idle, c.older = true, t.newest
	s.busyBytes -= c.bytes
	if t.newest == nil {
		t.oldest = c
		heap.Push(&s.largest, t)
	} else {
		t.newest.newer = c
	}
	t.newest = c
}

// markBusyLocked undoes markIdleLocked.
func (s *Store) markBusyLocked(c *conversation) {
	if c == nil || !c.idle {
		return
	}
	t := c.caller.tenant
	if c.older == nil {
		t.oldest = c.newer
	} else {
		c.older.newer = c.newer
	}
	if c.newer == nil {
		t.newest = c.older
	} else {
		c.newer.older = c.older
	}
	c.idle, c.older, c.newer = false, nil, nil
	s.busyBytes += c.bytes
	if t.oldest == nil {
		heap.Remove(&s.largest, t.heapIndex)
	}
}

// makeRoomLocked drops finished conversations until a tenant's next bytes fit, and reports
// whether they do. A tenant that holds over half of the store drops only its own, so that its
// unfinished tasks cannot push out everyone else's.
func (s *Store) makeRoomLocked(tenantName string, bytes int64) bool {
	for s.bytes+bytes > s.maxBytes {
		if len(s.largest) == 0 {
			return false
		}
		victim := s.largest[0]
		if asking := s.tenants[tenantName]; asking != nil && asking != victim && asking.bytes > s.maxBytes/2 {
			return false
		}
		s.dropLocked(victim.oldest)
	}
	return true
}

func (s *Store) dropLocked(c *conversation) {
	owner := c.caller
	s.markBusyLocked(c)
	for ordinal := range c.count() {
		owner.index.remove(c.task(ordinal))
		s.dropHooksLocked(c.task(ordinal))
	}
	delete(owner.conversations, c.first.id.conversation())
	s.busyBytes -= c.bytes
	freed := c.bytes
	if len(owner.conversations) == 0 {
		delete(s.callers, owner.name)
		freed += callerCost(owner.name)
	}
	s.chargeTenantLocked(owner.tenant, -freed)
	if owner.tenant.bytes == 0 {
		delete(s.tenants, owner.name.Tenant)
	}
	s.evicted++
}
