package gateway

import (
	"context"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
)

func (g *Gateway) claimOf(call *Call) *share.Claim {
	if call.claim == nil {
		call.claim = g.admission.Memory.NewClaim(call.Caller.Tenant)
	}
	return call.claim
}

// Weigh counts more of a request or of its reply, and refuses it if its tenant has no room. The caller must
// release the call when it is over.
func (g *Gateway) Weigh(call *Call, bytes int) error {
	return explain(g.claimOf(call).Weigh(bytes), "")
}

// weighing returns a context in which what is read from the store counts as the call's.
func (g *Gateway) weighing(ctx context.Context, call *Call) context.Context {
	return store.WithScale(ctx, g.claimOf(call))
}

// tentative is a store.Scale for a read that the call may drop before it is over.
type tentative struct {
	claim *share.Claim
	// underWay says that the read is for work that has begun, which may use the room that new work leaves.
	underWay bool
	bytes    int
}

func (t *tentative) Weigh(bytes int) error {
	count := t.claim.Weigh
	if t.underWay {
		count = t.claim.Grow
	}
	err := count(bytes)
	if err == nil {
		t.bytes += bytes
	}
	return err
}

func (t *tentative) drop() {
	t.claim.Force(-t.bytes)
	t.bytes = 0
}

// Release gives back what the call holds, once its turn is over too.
func (c *Call) Release() {
	c.claim.Release()
	c.claim = nil
}
