package gateway

import (
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/wire"
)

// UncountedBytes of each request are left out, so that large requests never lock out ordinary ones.
const UncountedBytes = 64 << 10

// claim is a large request's share of the bytes that a replica may be working on. It lasts as long
// as the request or the turn that it starts. A nil claim holds nothing.
type claim struct {
	pending *atomic.Int64
	bytes   atomic.Int64
	holders atomic.Int32
}

// Weigh counts more of a request, or of the tasks that it reads, and refuses it if the replica has no
// room. A request that is alone always fits. The caller must release the call when it is over.
func (g *Gateway) Weigh(call *Call, bytes int) error {
	more := int64(min(bytes, call.weight+bytes-UncountedBytes))
	if call.weight += bytes; more <= 0 {
		return nil
	}
	if call.claim == nil {
		call.claim = &claim{pending: &g.pending}
		call.claim.hold()
	}
	if own, all := call.claim.bytes.Add(more), g.pending.Add(more); all > own && all > int64(g.Settings.Limits.PendingBytes) {
		return wire.Errorf(wire.ErrBusy, "the server is working on as many large requests as it has memory for")
	}
	return nil
}

// Apart is a copy of the call that is weighed and released by itself, for another goroutine.
func (c *Call) Apart() *Call {
	apart := *c
	apart.weight, apart.claim = 0, nil
	return &apart
}

// Release gives back what Weigh counted, once the call's turn is over too.
func (c *Call) Release() {
	c.claim.release()
	c.claim = nil
}

func (c *claim) hold() {
	c.holders.Add(1)
}

func (c *claim) release() {
	if c != nil && c.holders.Add(-1) == 0 {
		c.pending.Add(-c.bytes.Swap(0))
	}
}
