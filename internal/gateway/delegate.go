package gateway

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// delegate runs a turn for another agent of this gateway, under the same caller's grants and quotas.
func (g *Gateway) delegate(ctx context.Context, from *task.Request, parent *admission.Reservation, agentID string, message *a2a.Message) (*a2a.Task, error) {
	settled, err := g.runFor(ctx, from, parent, agentID, message)
	if err != nil {
		_, shown := wire.Classify(err)
		return nil, errors.New(shown)
	}
	return settled, nil
}

func (g *Gateway) runFor(ctx context.Context, from *task.Request, parent *admission.Reservation, agentID string, message *a2a.Message) (*a2a.Task, error) {
	call := &Call{header: from.Header, Agent: agentID, AgentInPath: true, Hops: from.Hops + 1, Unattended: true, parent: parent}
	call.Caller = from.Caller
	defer call.Release()
	if call.Tenant = g.Directory.Load().Tenant(from.Tenant); call.Tenant == nil {
		return nil, wire.Errorf(a2a.ErrUnauthorized, "the caller's tenant no longer exists")
	}
	follower, _, err := g.start(ctx, call, &a2a.SendMessageRequest{Message: message})
	if err != nil {
		return nil, err
	}
	defer follower.Close()
	settled, err := follower.Wait(ctx)
	if ctx.Err() != nil && err != nil {
		_, _ = g.Runner.Cancel(context.WithoutCancel(ctx), follower.Key(), from.Header, nil) // its own timeout ends it otherwise
	}
	return settled, explain(err, "")
}
