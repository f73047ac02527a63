package remote

import (
	"context"
	"slices"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/task"
)

// relay is the peer.Sink that writes to a turn.
type relay struct {
	agent.Turn
	// ctx bounds the calls to the peer. It outlasts the turn timeout, so that a late answer can win.
	ctx    context.Context
	stop   context.CancelCauseFunc
	linked bool
}

func newRelay(turn agent.Turn) *relay {
	r := &relay{Turn: turn}
	r.ctx, r.stop = context.WithCancelCause(turn.Settling())
	return r
}

// Linked implements peer.Sink.
func (r *relay) Linked(link peer.Link) error {
	r.linked = true
	if err := r.Record(task.Step{Peer: new(task.PeerTask(link))}); err != nil {
		return err
	}
	r.allowHandover()
	return nil
}

// allowHandover lets a shutdown move the turn. It is called once another replica could find the peer's task.
func (r *relay) allowHandover() {
	agent.OnLeaving(r.ctx, r, func() { r.stop(agent.ErrHandover) })
}

// lastLink returns the peer's task, if there is one, and whether it is known to have the turn's message.
func lastLink(turn agent.Turn) (link peer.Link, hasMessage bool) {
	for _, step := range slices.Backward(turn.Steps()) {
		if step.Peer != nil {
			return peer.Link(*step.Peer), step.Peer.TaskID != "" && step.Turn == turn.Request().Turn
		}
	}
	return peer.Link{}, false
}
