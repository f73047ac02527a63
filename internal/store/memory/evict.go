package memory

import "container/heap"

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
	t.heapIndex, t.inHeap = len(*h), true
	*h = append(*h, t)
}

func (h *tenantHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.inHeap = nil, (*h)[:last], false
	return t
}

// update follows a change in what a tenant holds or may drop.
func (h *tenantHeap) update(t *tenant) {
	switch droppable := t.oldest != nil || t.aged > 0; {
	case droppable && t.inHeap:
		heap.Fix(h, t.heapIndex)
	case droppable:
		heap.Push(h, t)
	case t.inHeap:
		heap.Remove(h, t.heapIndex)
	}
}

// link makes a conversation the tenant's newest idle one.
func (t *tenant) link(c *conversation) {
	c.older = t.newest
	if t.newest == nil {
		t.oldest = c
	} else {
		t.newest.newer = c
	}
	t.newest = c
}

// unlink takes a conversation out of the idle ones, if it is among them.
func (t *tenant) unlink(c *conversation) {
	if t.oldest == c {
		t.oldest = c.newer
	} else if c.older != nil {
		c.older.newer = c.newer
	}
	if t.newest == c {
		t.newest = c.older
	} else if c.newer != nil {
		c.newer.older = c.older
	}
	c.older, c.newer = nil, nil
}

// makeRoomLocked drops what it may until a tenant's next bytes fit, and reports whether they do.
func (s *Store) makeRoomLocked(asking *tenant, bytes int64) bool {
	for s.total.bytes-s.othersOverdraft(asking)+bytes > s.limit.Capacity {
		victim := s.victimLocked(asking, bytes)
		switch {
		case victim == nil:
			return false
		case victim.aged > 0 && (victim.oldest == nil || victim.receiptBytes > victim.bytes/4):
			s.dropReceiptsLocked(victim)
		default:
			s.dropLocked(victim.oldest)
		}
	}
	return true
}

// victimLocked picks the tenant that must drop something: the one that would hold most after this write. If that is
// the writer, and it has nothing to drop, a smaller tenant drops something instead, unless it holds under half of an
// equal share. Every store fills up in time, so otherwise no task could grow larger than the largest tenant's history.
func (s *Store) victimLocked(asking *tenant, bytes int64) *tenant {
	if len(s.largest) == 0 || s.saver != nil {
		return nil
	}
	tenants := int64(len(s.tenants))
	if asking.bytes == 0 {
		tenants++
	}
	switch largest := s.largest[0]; {
	case largest.bytes > asking.bytes+bytes:
		return largest
	case asking.inHeap:
		return asking
	case largest.bytes > s.limit.Capacity/(2*tenants):
		return largest
	default:
		return nil
	}
}

// dropLocked replaces an idle conversation with the receipts of its messages.
func (s *Store) dropLocked(c *conversation) {
	s.keepReceiptLocked(c, c.firstMessageID, c.firstMessage)
	if c.later != nil {
		for id, m := range c.later.messages {
			s.keepReceiptLocked(c, id, m)
		}
	}
	s.removeLocked(c)
	s.evicted++
}

// removeLocked takes an idle conversation out of the store, and off its disk.
func (s *Store) removeLocked(c *conversation) {
	owner := c.caller
	owner.tenant.unlink(c)
	s.unsaveLocked(c)
	for ordinal := range c.count() {
		owner.index.remove(c.task(ordinal))
		delete(s.hooks, c.task(ordinal))
	}
	delete(owner.conversations, c.first.id.conversation())
	freed := c.bytes
	if len(owner.conversations) == 0 {
		delete(s.callers, owner.name)
		freed += callerCost(owner.name)
	}
	s.accountLocked(owner.tenant, usage{bytes: -freed})
}
