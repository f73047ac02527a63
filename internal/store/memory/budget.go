package memory

import "github.com/aura-gateway/aura/internal/task"

// What bookkeeping costs on the heap, with the slack of maps and trees. A test holds these
// against the runtime's own figures.
const (
	callerBytes       = 480
	conversationBytes = 448
	laterTurnsBytes   = 640
	laterTaskBytes    = 360
	laterMessageBytes = 100
	tailSlotBytes     = 40
	blobSetBytes      = 450
	hookBytes         = 300
	receiptBytes      = 64
	batchBytes        = 250
)

func callerCost(name task.Caller) int64 { return callerBytes + int64(len(name.Tenant)+len(name.User)) }

// usage is what a tenant holds, or all of them together.
type usage struct {
	bytes int64
	// pinned is the part of bytes that may not be dropped: busy conversations and recent receipts.
	pinned int64
	// overdrawn is the part of pinned that had no room and could not be refused. It counts against its
	// tenant alone, so that no other is refused or evicted to pay for it.
	overdrawn int64
	// saved is what it has on the store's disk, if there is one.
	saved int64
}

func (u *usage) add(change usage) {
	u.bytes += change.bytes
	u.pinned += change.pinned
	u.overdrawn += change.overdrawn
	u.saved += change.saved
}

type tenant struct {
	usage
	name string
	// oldest and newest are the ends of its list of idle conversations.
	oldest, newest *conversation
	// batches has its receipts, oldest first, and the first aged of them may be dropped.
	batches []*batch
	aged    int
	// receiptBytes is the part of bytes that batches take.
	receiptBytes int64
	// heapIndex is its place in Store.largest, if inHeap.
	heapIndex int
	inHeap    bool
}

func (s *Store) tenantLocked(name string) *tenant {
	if s.tenants[name] == nil {
		s.tenants[name] = &tenant{name: name}
	}
	return s.tenants[name]
}

// accountLocked changes what a tenant holds. Whatever it unpins pays off its overdraft first.
func (s *Store) accountLocked(t *tenant, change usage) {
	if change.pinned < 0 {
		change.overdrawn = max(change.pinned, -t.overdrawn)
	}
	t.add(change)
	s.total.add(change)
	s.largest.update(t)
	if t.bytes == 0 {
		delete(s.tenants, t.name)
	}
}

// chargeLocked adds to the size of a busy conversation. Bytes that did not fit are an overdraft.
func (s *Store) chargeLocked(c *conversation, bytes int64, fit bool) {
	c.bytes += bytes
	change := usage{bytes: bytes, pinned: bytes}
	if !fit {
		change.overdrawn = bytes
	}
	s.accountLocked(c.caller.tenant, change)
	if !fit {
		s.makeRoomLocked(c.caller.tenant, 0)
	}
}

// pinLocked gives a conversation one more reason to stay: an unfinished task, or a webhook with work left.
func (s *Store) pinLocked(c *conversation) {
	c.pins++
	if c.pins == 1 {
		c.caller.tenant.unlink(c)
		s.accountLocked(c.caller.tenant, usage{pinned: c.bytesToPin()})
		c.caller.busy++
	}
}

// unpinLocked undoes pinLocked. With no reason left, the conversation is idle and may be dropped.
func (s *Store) unpinLocked(c *conversation) {
	c.pins--
	if c.pins == 0 {
		c.caller.busy--
		c.caller.tenant.link(c)
		s.accountLocked(c.caller.tenant, usage{pinned: -c.bytesToPin()})
	}
}

// bytesToPin is what an idle conversation would pin, which includes its caller unless another one does.
func (c *conversation) bytesToPin() int64 {
	if c.caller.busy == 0 {
		return c.bytes + callerCost(c.caller.name)
	}
	return c.bytes
}

// These say how much spare room a tenant needs besides the bytes that it asks for, in percent of what it has pinned. A
// new turn needs more than the write of a running one, so it is refused well before that is. A tenant that holds
// little needs little.
const (
	newTurnHeadroom = 10
	writeHeadroom   = 0
)

// reserveLocked reports whether a tenant may pin more bytes in a conversation, and if so makes room for them.
// The conversation is nil if it is new, and is not dropped.
func (s *Store) reserveLocked(tenantName string, c *conversation, bytes, headroom int64) bool {
	s.ageReceiptsLocked()
	t := s.tenants[tenantName]
	if t == nil {
		t = &tenant{}
	}
	if s.saver != nil {
		return s.reserveSavedLocked(t, bytes, headroom)
	}
	bytes += t.pinned * headroom / 100
	toPin := bytes
	if c != nil && c.pins == 0 {
		toPin += c.bytesToPin()
		t.unlink(c)
		s.largest.update(t)
		defer func() {
			t.link(c)
			s.largest.update(t)
		}()
	}
	return s.limit.Allows(s.total.pinned-s.othersOverdraft(t), t.pinned, toPin) && s.makeRoomLocked(t, bytes)
}

func (s *Store) othersOverdraft(t *tenant) int64 { return s.total.overdrawn - t.overdrawn }
