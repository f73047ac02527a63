package gateway

import (
	"context"
	"time"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
)

// Memory is the replica's budget, for what is held outside any request.
func (g *Gateway) Memory() *share.Memory { return g.admission.Memory }

func (g *Gateway) footprintOf(call *Call) *share.Footprint {
	if call.footprint == nil {
		call.footprint = g.admission.Memory.NewFootprint(call.Caller.Tenant)
		g.processor.Serve(call.Caller.Tenant, time.Now())
	}
	return call.footprint
}

// Weigh counts more of a request or of its reply, and refuses it if its tenant has no room. The caller must
// release the call when it is over.
func (g *Gateway) Weigh(call *Call, bytes int) error {
	return explain(g.footprintOf(call).Weigh(bytes), "")
}

// Fits refuses a request as Weigh would, but counts nothing.
func (g *Gateway) Fits(call *Call, bytes int) error {
	if bytes <= share.UncountedBytes {
		return nil
	}
	trial := &share.Scale{Footprint: g.footprintOf(call)}
	defer trial.Drop()
	return explain(trial.Weigh(bytes), "")
}

// Pace is called after each piece of work on a request or its reply. It sleeps if share.Processor says that the tenant
// should make way for others.
func (g *Gateway) Pace(ctx context.Context, call *Call, bytes int) {
	if bytes < share.PieceBytes {
		return
	}
	if rest := g.processor.Spend(call.Caller.Tenant, bytes, time.Now()); rest > 0 {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
		}
	}
}

// weighing returns a context in which what is read from the store counts as the call's.
func (g *Gateway) weighing(ctx context.Context, call *Call) context.Context {
	return store.WithScale(ctx, g.footprintOf(call))
}

// Release gives back what the call holds, once its turn is over too.
func (c *Call) Release() {
	c.footprint.Release()
	c.footprint = nil
}
