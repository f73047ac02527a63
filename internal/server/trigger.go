package server

import (
	"net/http"

	"github.com/aura-gateway/aura/internal/server/trigger"
	"github.com/aura-gateway/aura/internal/wire"
)

const bindingTrigger binding = "trigger"

var triggerRoute = Route{http.MethodPost, agentPrefix + "/triggers/{trigger}", false, bindingTrigger, "trigger", (*roundTrip).trigger}

func (x *roundTrip) trigger() error {
	document, err := x.readJSON(false)
	if err != nil {
		return err
	}
	body, err := decode(x, wire.NewReader(wire.V1, document), (*wire.Reader).Any)
	if err != nil {
		return err
	}
	started, err := trigger.Fire(x.ctx, x.server.Gateway, &x.call, x.Param("trigger"), body)
	if err != nil {
		return err
	}
	w := wire.GetWriter(wire.V1)
	defer w.Release()
	w.Event(started, false)
	return x.send(http.StatusAccepted, w.Buf)
}
