package gateway

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/turn"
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
		reply, err = g.wait(ctx, follower, retry)
		if err != nil {
			return nil, explain(err, request.Message.TaskID)
		}
		// The first attempt may have been stored during an outage and then never started. If so, this one runs.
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
	if retry { // the memory of a turn that the call started is counted already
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
		stream.leave, err = g.admitReader(follower, false)
		if err != nil {
			return nil, err
		}
		if call.LastEventID != "" {
			return stream, stream.resume(ctx, follower, call.LastEventID, true)
		}
	}
	stream.events = follower.FromTurnStart()
	return stream, nil
}

// start starts the turn of a send or finds that of its retry, and returns a follower of the task.
func (g *Gateway) start(ctx context.Context, call *Call, request *a2a.SendMessageRequest) (follower *follow.Follower, retry bool, err error) {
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
	if answered != "" {
		follower, retry, err = g.startFollowUp(ctx, call, answered, &spec, webhook)
	} else {
		follower, retry, err = g.startTask(ctx, call, &spec, webhook)
	}
	return follower, retry, explain(err, answered)
}

// startTask is start for a message that begins a task. The webhook may be nil.
func (g *Gateway) startTask(ctx context.Context, call *Call, spec *turn.Spec, webhook *a2a.PushConfig) (follower *follow.Follower, retry bool, err error) {
	if err := g.completeNewTask(call, spec); err != nil {
		return nil, false, err
	}
	follower, retry, err = g.admit(ctx, call, spec, nil)
	if err != nil || webhook == nil {
		return follower, retry, err
	}
	// A retry adds it too, since the first attempt may have been cut off between the two steps.
	if err := g.addToAdmitted(ctx, follower.Key(), webhook, call.Dialect); err != nil {
		follower.Close()
		return nil, false, err
	}
	return follower, retry, nil
}

// admit starts the turn, unless there is a refusal or a limit is in the way. A retry gets its task in any case.
func (g *Gateway) admit(ctx context.Context, call *Call, spec *turn.Spec, refusal error) (follower *follow.Follower, retry bool, err error) {
	// Runner.Admit recognises a retry at no extra cost. But under a quota, the retry's reservation could get another
	// turn refused before it is refunded.
	lookFirst := refusal != nil || admission.LimitsTurns(call.Tenant, call.Caller.User)
	if lookFirst {
		follower, retry, err = g.Runner.RetryOr(ctx, spec, refusal)
		if retry || err != nil {
			return follower, retry, err
		}
	}
	reservation, err := g.admission.Reserve(ctx, call.Tenant, spec.Message(), spec.Memory)
	switch {
	case err == nil:
		return g.Runner.Admit(ctx, spec, reservation)
	case lookFirst, errors.Is(err, store.ErrUnavailable):
		return nil, false, err
	default:
		return g.Runner.RetryOr(ctx, spec, err)
	}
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
	return turn.Spec{Caller: call.Caller, Prompt: prompt, Memory: g.footprintOf(call)}
}

// completeNewTask fills in the spec of a message that starts a task.
func (g *Gateway) completeNewTask(call *Call, spec *turn.Spec) (err error) {
	spec.Agent, err = g.Pick(call)
	if err != nil {
		return err
	}
	spec.Header = call.headerFor(spec.Agent.Info())
	if spec.Prompt.ContextID == "" {
		spec.Prompt.ContextID, spec.NewContext = a2a.NewContextID(), true
	}
	return takeContent(call, spec)
}
