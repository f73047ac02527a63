package gateway

import (
	"cmp"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/wire"
)

// Pick chooses the agent for a call. One that the caller may not use looks like one that does not exist.
func (g *Gateway) Pick(call *Call) (agent.Agent, error) {
	var chosen agent.Agent
	if all := g.Agents.All(); len(all) == 1 && !call.AgentInPath {
		chosen = all[0]
	} else {
		chosen = g.Agents.Get(cmp.Or(call.Agent, call.Tenant.DefaultAgent, g.Settings.DefaultAgent))
	}
	switch {
	case chosen != nil && call.Tenant.Allows(chosen.Info()):
		return chosen, nil
	case call.Agent == "":
		return nil, wire.Errorf(a2a.ErrInvalidParams, "no agent configuration available")
	default:
		return nil, wire.Errorf(a2a.ErrInvalidParams, "no agent configuration found for model '%.256s'", call.Agent)
	}
}

// Listed returns the agents that a caller may use and that are not hidden.
func (g *Gateway) Listed(call *Call) []*agent.Info {
	var listed []*agent.Info
	for _, a := range g.Agents.All() {
		if info := a.Info(); !info.Hidden && call.Tenant.Allows(info) {
			listed = append(listed, info)
		}
	}
	return listed
}
