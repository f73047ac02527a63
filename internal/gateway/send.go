package gateway

import (
	"cmp"
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

// Send starts a turn, or finds the one that a retry names. It waits for the turn to settle as the
// request's configuration says or, if there is none, as waitByDefault says.
func (g *Gateway) Send(ctx context.Context, call *Call, request *a2a.SendMessageRequest, waitByDefault bool) (*a2a.Task, error) {
	follower, retry, err := g.start(ctx, call, request)
	if err != nil {
		return nil, err
	}
	defer follower.Close()
	config := request.Config
	if config == nil {
		config = &a2a.SendMessageConfig{ReturnImmediately: !waitByDefault}
	}
	var reply *a2a.Task
	switch {
	case !config.ReturnImmediately:
		if reply, err = g.wait(ctx, follower, retry); err != nil {
			return nil, explain(err, request.Message.TaskID)
		}
		// The attempt that a retry found may turn out to have been refused after all.
		if retry && request.Message.TaskID == "" && follower.InterruptionOf(request.Message.ID) == task.Unstarted {
			follower.Close()
			return g.Send(ctx, call, request, waitByDefault)
		}
		reply.Artifacts = task.AnswerOnce(reply.Artifacts)
	case retry:
		reply = follower.Task()
	default:
		reply = follower.TaskAtTurnStart()
	}
	reply = call.present(reply, config.HistoryLength)
	if retry { // otherwise the call holds the claim of its own turn
		follower.Close() // or the task would count twice
		err = g.Weigh(call, task.Weight(reply))
	}
	return reply, err
}

func (g *Gateway) wait(ctx context.Context, follower *follow.Follower, retry bool) (*a2a.Task, error) {
	if retry {
		leave, err := g.admitReader(follower, false)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	return follower.Wait(ctx)
}

// SendStream is Send that returns the turn's events. The caller must close the stream.
func (g *Gateway) SendStream(ctx context.Context, call *Call, request *a2a.SendMessageRequest) (*Stream, error) {
	follower, retry, err := g.start(ctx, call, request)
	if err != nil {
		return nil, err
	}
	stream := &Stream{OwnTurn: !retry, answerOnce: call.AnswerOnce}
	if request.Config != nil {
		stream.historyLength = request.Config.HistoryLength
	}
	if retry {
		if stream.leave, err = g.admitReader(follower, false); err != nil {
			return nil, err
		}
		if call.LastEventID != "" {
			return stream, stream.resume(ctx, follower, call.LastEventID, true)
		}
	}
	stream.events = follower.FromTurnStart()
	return stream, nil
}

func (g *Gateway) start(ctx context.Context, call *Call, request *a2a.SendMessageRequest) (*follow.Follower, bool, error) {
	if err := g.validateSend(call, request); err != nil {
		return nil, false, err
	}
	var webhook *a2a.PushConfig
	if request.Config != nil && request.Config.PushConfig != nil {
		webhook = request.Config.PushConfig
		if err := g.checkWebhook(ctx, webhook); err != nil {
			return nil, false, err
		}
	}
	answered, err := g.answeredTask(ctx, call, request.Message)
	if err != nil {
		return nil, false, err
	}
	spec := g.newSpec(call, request)
	var refusal error
	if answered != "" {
		read := &share.Scale{Claim: spec.Memory}
		if err = g.completeFollowUp(ctx, call, answered, &spec, read); err == nil {
			refusal = g.refuseFollowUp(&spec)
		}
		if refusal != nil { // a retry follows the task, which would then be held twice
			spec.Log, spec.Parked.Chunks, spec.Parked.Steps = nil, nil, nil
			read.Drop()
		}
	} else {
		err = g.completeNewTask(call, &spec)
	}
	if err != nil {
		return nil, false, err
	}
	// A follow-up's task exists, so a webhook that is refused can still keep the turn from starting.
	if webhook != nil && spec.Parked != nil {
		if _, err := g.push.Add(ctx, spec.Parked.Key, webhook, call.Dialect); err != nil {
			return nil, false, explain(err, spec.Parked.ID)
		}
	}
	follower, retry, err := g.admit(ctx, call, &spec, refusal)
	if spec.Held(err) {
		follower, retry, err = g.answerAgain(ctx, call, &spec)
	}
	// A retry adds it too, since the first attempt may have been cut off between the two steps.
	if err == nil && webhook != nil && spec.Parked == nil {
		if err = g.addToAdmitted(ctx, follower.Key(), webhook, call.Dialect); err != nil {
			follower.Close()
		}
	}
	return follower, retry, explain(err, answered)
}

// admit answers a retry with its task, whatever the refusal or the limits, and otherwise starts the turn.
func (g *Gateway) admit(ctx context.Context, call *Call, spec *turn.Spec, refusal error) (follower *follow.Follower, retry bool, err error) {
	// Admit recognises a retry too, so it is looked for first only where its reservation could cost another turn its place.
	lookedFirst := refusal != nil || admission.LimitsTurns(call.Tenant, call.Caller.User)
	if lookedFirst {
		follower, err = g.Runner.FindRetry(ctx, spec)
		if follower != nil || err != nil || refusal != nil {
			return follower, follower != nil, onlyIfNew(follower, err, refusal)
		}
	}
	reservation, refusal := g.admission.Reserve(ctx, call.Tenant, spec.Message(), spec.Memory)
	if refusal == nil {
		follower, retry, refusal = g.Runner.Admit(ctx, spec, reservation)
		if !errors.Is(refusal, follow.ErrShuttingDown) {
			return follower, retry, refusal
		}
	}
	if !lookedFirst && !errors.Is(refusal, store.ErrUnavailable) {
		follower, err = g.Runner.FindRetry(ctx, spec)
	}
	return follower, follower != nil, onlyIfNew(follower, err, refusal)
}

// onlyIfNew is the refusal, unless the search for a retry found one or failed.
func onlyIfNew(found *follow.Follower, err, refusal error) error {
	if found != nil {
		return nil
	}
	return cmp.Or(err, refusal)
}

func (g *Gateway) newSpec(call *Call, request *a2a.SendMessageRequest) turn.Spec {
	prompt := &task.Prompt{
		Message:      request.Message,
		ContextID:    request.Message.ContextID,
		Metadata:     request.Metadata,
		Hops:         call.Hops,
		Unattended:   call.Unattended,
		OutputSchema: call.OutputSchema,
	}
	if request.Config != nil {
		prompt.AcceptedOutputModes = request.Config.AcceptedOutputModes
	}
	return turn.Spec{Caller: call.Caller, Prompt: prompt, Memory: g.claimOf(call)}
}

// completeNewTask fills in the spec of a message that starts a task.
func (g *Gateway) completeNewTask(call *Call, spec *turn.Spec) (err error) {
	if spec.Agent, err = g.Pick(call); err != nil {
		return err
	}
	spec.Header = call.headerFor(spec.Agent.Info())
	if spec.Prompt.ContextID == "" {
		spec.Prompt.ContextID, spec.NewContext = a2a.NewContextID(), true
	}
	return takeContent(call, spec)
}

// completeFollowUp fills in the spec of a follow-up, which goes to the agent that has the task.
func (g *Gateway) completeFollowUp(ctx context.Context, call *Call, id a2a.TaskID, spec *turn.Spec, read *share.Scale) error {
	message := spec.Prompt.Message
	key, err := call.key("", id)
	if err != nil {
		return err
	}
	// Subscribers keep their copy until the task is answered, so as new work the answer might never fit beside it.
	read.UnderWay = g.Runner.Hub.AwaitedWhileParked(key)
	if spec.Parked, spec.Log, err = g.Runner.Load(store.WithScale(ctx, read), key); err == nil {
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
	if spec.Prompt.ContextID = spec.Log.Info().ContextID; message.ContextID != "" && message.ContextID != spec.Prompt.ContextID {
		return wire.Invalidf("message.contextId is not the context of task %s", key.ID)
	}
	if spec.Agent, err = g.Pick(&Call{Identity: call.Identity, Agent: spec.Parked.Agent, AgentInPath: true}); err != nil {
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
