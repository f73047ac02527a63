package server

import (
	"github.com/aura-gateway/aura/internal/server/chat"
	"github.com/aura-gateway/aura/internal/wire"
)

func (x *roundTrip) models() error {
	return x.reply(func(w *wire.Writer) {
		w.RawStr(`{"object":"list","data":`)
		wire.Array(w, x.server.Listed(&x.call), chat.WriteModel)
		w.ObjEnd()
	})
}

func (x *roundTrip) model() error {
	x.call.Agent, x.call.AgentInPath = x.Param("model"), true
	chosen, err := x.server.Pick(&x.call)
	if err != nil {
		return chat.NoModel(x.call.Agent)
	}
	return x.reply(func(w *wire.Writer) { chat.WriteModel(w, chosen.Info()) })
}

func (x *roundTrip) chat() error {
	body, err := x.readJSON(false)
	if err != nil {
		return err
	}
	request, err := decode(x, wire.NewReader(wire.V1, body), chat.Read)
	if err != nil {
		return err
	}
	completion, err := chat.Start(x.ctx, x.server.Gateway, &x.call, request, x.Request.Header, x.Writer.Header())
	if err != nil {
		return err
	}
	if request.Stream {
		return x.pump(completion.Stream, completion.WriteChunks)
	}
	defer completion.Stream.Close()
	if err := completion.Wait(x.ctx); err != nil {
		return err
	}
	return x.reply(completion.WriteWhole)
}
