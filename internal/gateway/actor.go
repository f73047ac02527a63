package gateway

import (
	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

// ActFor authorizes a call's actor to do something to what another caller owns. The gateway's operations then
// reach that owner's tasks, and the call loses its headers, so that the actor's credentials reach no tool.
// It may be called again for another owner. A refusal leaves the call as it was.
func (g *Gateway) ActFor(call *Call, action tenancy.Action, target tenancy.Target) error {
	identity, err := g.Directory.Load().ActFor(call.Actor, action, target)
	if err != nil {
		return wire.Errorf(a2a.ErrUnauthorized, "%s", err.Error())
	}
	call.Identity, call.header, call.identifiedBy = identity, nil, nil
	return nil
}
