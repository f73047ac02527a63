package remote

import (
	"context"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/task"
)

// knownContext is the id under which the peer knows the turn's conversation, or empty if it does not. It is read
// from the caller's own tasks, so no caller can name another's.
func (a *remoteAgent) knownContext(ctx context.Context, turn agent.Turn) (id string, err error) {
	err = turn.Earlier(ctx, func(earlier *task.Exchange) bool {
		if earlier.Agent != a.id {
			return true
		}
		for _, step := range slices.Backward(earlier.Steps) {
			if step.Peer != nil {
				id = step.Peer.ContextID
				return false
			}
		}
		if earlier.State == a2a.TaskStateCompleted {
			id = peer.ContextID(turn.Request(), a.scope)
		}
		return id == ""
	})
	return id, err
}

// keepContext records the peer's id for the conversation if no link has, as when the peer's task had ended before we
// saw it. An id that the gateway derived itself needs no record.
func (a *remoteAgent) keepContext(turn agent.Turn, id string) error {
	if id == peer.ContextID(turn.Request(), a.scope) {
		return nil
	}
	return turn.Record(task.Step{Peer: &task.PeerTask{ContextID: id}})
}
