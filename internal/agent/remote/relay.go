package remote

import (
	"context"
	"encoding/json"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/peer"
)

// relay is the peer.Sink that writes to a turn. Its one kind of checkpoint is a peer.Link, and says
// that the peer's task has the turn's message.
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
	checkpoint, err := json.Marshal(link)
	if err != nil {
		return err
	}
	if err := r.Record(checkpoint); err != nil {
		return err
	}
	r.allowHandover()
	return nil
}

// allowHandover is for once another replica could find the peer's task.
func (r *relay) allowHandover() {
	leaving := r.Leaving()
	go func() {
		select {
		case <-leaving:
			r.stop(agent.ErrHandover)
		case <-r.ctx.Done():
		}
	}()
}

// lastLink returns the peer's task, if there is one, and whether it is known to have the turn's message.
func lastLink(turn agent.Turn) (link peer.Link, hasMessage bool) {
	all, beforeMessage := turn.Checkpoints()
	if len(all) == 0 || json.Unmarshal(all[len(all)-1], &link) != nil {
		return peer.Link{}, false
	}
	return link, link.TaskID != "" && len(all) > beforeMessage
}
