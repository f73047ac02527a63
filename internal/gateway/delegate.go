package gateway

import (
	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// grant holds a delegation to the rules for the caller's own sends.
func (g *Gateway) grant(caller task.Caller, agentID string, hops int, message *a2a.Message) (agent.Agent, error) {
	call := &Call{Agent: agentID, AgentInPath: true, Hops: hops}
	call.Caller, call.Tenant = caller, g.Directory.Load().Tenant(caller.Tenant)
	if call.Tenant == nil {
		return nil, wire.Errorf(a2a.ErrUnauthorized, "the caller's tenant no longer exists")
	}
	if err := g.validateSend(call, &a2a.SendMessageRequest{Message: message}); err != nil {
		return nil, err
	}
	chosen, err := g.Pick(call)
	if err != nil {
		return nil, err
	}
	return chosen, checkParts(chosen.Info(), message.Parts)
}
