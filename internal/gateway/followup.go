package gateway

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

// startFollowUp is start for a message that answers a parked task. The webhook may be nil.
func (g *Gateway) startFollowUp(ctx context.Context, call *Call, id a2a.TaskID, spec *turn.Spec, webhook *a2a.PushConfig) (follower *follow.Follower, retry bool, err error) {
	read := &share.Scale{Footprint: spec.Memory}
	if err := g.completeFollowUp(ctx, call, id, spec, read); err != nil {
		return nil, false, err
	}
	refusal := g.refuseFollowUp(spec)
	if refusal != nil { // only a retry gets further, and it reads the task again, so this copy can go
		spec.Log, spec.Parked.Chunks, spec.Parked.Steps = nil, nil, nil
		read.Drop()
	}
	// The task exists already, so the webhook is added first, and one that is refused keeps the turn from starting.
	if webhook != nil {
		if _, err := g.push.Add(ctx, spec.Parked.Key, webhook, call.Dialect); err != nil {
			return nil, false, err
		}
	}
	follower, retry, err = g.admit(ctx, call, spec, refusal)
	if spec.Held(err) {
		return g.answerAgain(ctx, call, spec)
	}
	return follower, retry, err
}

// completeFollowUp fills in the spec of a follow-up, which goes to the agent that has the task.
func (g *Gateway) completeFollowUp(ctx context.Context, call *Call, id a2a.TaskID, spec *turn.Spec, read *share.Scale) error {
	message := spec.Prompt.Message
	key, err := call.key("", id)
	if err != nil {
		return err
	}
	// Subscribers hold a copy of the task until it is answered. If this read counted as new work, it might never fit
	// beside that.
	read.UnderWay = g.Runner.Hub.AwaitedWhileParked(key)
	spec.Parked, spec.Log, err = g.Runner.Load(store.WithScale(ctx, read), key)
	if err == nil {
		err = read.Weigh(max(spec.Log.Weight()-spec.Parked.Size(), 0))
	}
	if err != nil {
		return explain(err, key.ID)
	}
	if parent := spec.Log.Prompt().Parent; parent != nil {
		return wire.Errorf(a2a.ErrUnsupportedOperation, "task %s is a child of task %s, where its questions are asked and answered", key.ID, parent.ID)
	}
	if call.AgentInPath && call.Agent != spec.Parked.Agent {
		return wire.Invalidf("task %s belongs to another agent", key.ID)
	}
	spec.Prompt.ContextID = spec.Log.Info().ContextID
	if message.ContextID != "" && message.ContextID != spec.Prompt.ContextID {
		return wire.Invalidf("message.contextId is not the context of task %s", key.ID)
	}
	spec.Agent, err = g.Pick(&Call{Identity: call.Identity, Agent: spec.Parked.Agent, AgentInPath: true})
	if err != nil {
		return err
	}
	spec.Header = call.headerFor(spec.Agent.Info())
	return checkAnswerParts(spec.Agent.Info(), message.Parts)
}

// refuseFollowUp says why a task takes no follow-up. The message may still be the retry of one that it took.
func (g *Gateway) refuseFollowUp(spec *turn.Spec) error {
	switch id, state := spec.Parked.ID, spec.Parked.State; {
	case state.Terminal():
		return wire.Errorf(a2a.ErrUnsupportedOperation, "task %s has finished; send a new message with its contextId and no taskId", id)
	case !task.Parked(state):
		return explain(store.ErrNotParked, id)
	case spec.Log.Size() > g.Settings.Limits.OutputBytes:
		return wire.Errorf(wire.ErrTooLarge, "task %s has passed its limit of %d bytes; cancel it and start another", id, g.Settings.Limits.OutputBytes)
	}
	return nil
}

// answerAgain repeats a follow-up that was refused because a replica held the task for a moment, to look at its
// children or approvals. It is refused for good if the task has gone on to another question.
func (g *Gateway) answerAgain(ctx context.Context, call *Call, spec *turn.Spec) (follower *follow.Follower, retry bool, err error) {
	questions := len(spec.Log.Questions())
	read := &share.Scale{Footprint: spec.Memory}
	err = turn.RetryWhileHeld(ctx, func() (held bool, err error) {
		read.Drop()
		if err := g.completeFollowUp(ctx, call, spec.Parked.ID, spec, read); err != nil {
			return false, err
		}
		refusal := g.refuseFollowUp(spec)
		if refusal == nil && len(spec.Log.Questions()) != questions {
			refusal = explain(store.ErrNotParked, spec.Parked.ID)
		}
		follower, retry, err = g.admit(ctx, call, spec, refusal)
		return refusal == nil && spec.Held(err), err
	})
	return follower, retry, err
}
