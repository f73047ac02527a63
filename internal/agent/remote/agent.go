// Package remote is an agent whose work is done by another A2A server. The gateway still owns the
// task, so callers get streaming, polling and safe retries whatever the peer supports.
package remote

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/task"
)

var (
	errInDoubt = &content.Failure{
		Reason: "The turn was interrupted: its replica stopped before the peer had named a task, and a message is never sent twice.",
		Kind:   content.Interrupted,
	}
	errNoPeerTask = &content.Failure{Reason: "The task was started by an agent that was not this peer, so it cannot be continued."}
	errUnattended = &content.Failure{Reason: "The peer needs more input, and nobody can be asked for it here."}
)

// anyMode is what our card says of a peer whose own modes are unknown, since every part is passed on.
var anyMode = []string{"text/plain", "*/*"}

type remoteAgent struct {
	client      *peer.Client
	id, scope   string
	description atomic.Pointer[description]
}

// description is an Info and the card that it reflects.
type description struct {
	info    agent.Info
	profile *peer.Profile
}

// New returns the agent of an [agent.remote] table. It is also an agent.Canceler and an io.Closer.
func New(cfg *config.Agent, options peer.Options) (agent.Agent, error) {
	client, err := peer.New(cfg.Remote, options)
	if err != nil {
		return nil, err
	}
	a := &remoteAgent{client: client, id: cfg.ID, scope: "agent:" + cfg.ID}
	a.description.Store(&description{info: agent.Info{
		ID: cfg.ID, Name: cfg.Name, Description: cfg.Description, Owner: cfg.ModelOwner, Created: cfg.CreatedAt,
		Revision: cfg.Revision, Hidden: cfg.Hidden, Remote: true, ForwardedHeaders: cfg.Remote.Headers.Forwarded(),
		InputModes: anyMode, OutputModes: anyMode,
	}})
	return a, nil
}

// Info gains the peer's skills once its card has been read.
func (a *remoteAgent) Info() *agent.Info {
	current := a.description.Load()
	if profile := a.client.Profile(); profile != current.profile {
		current = &description{info: current.info, profile: profile}
		current.info.Skills, current.info.InputModes, current.info.OutputModes = profile.Skills, orAny(profile.InputModes), orAny(profile.OutputModes)
		a.description.Store(current)
	}
	return &current.info
}

func orAny(modes []string) []string {
	if len(modes) == 0 {
		return anyMode
	}
	return modes
}

func (a *remoteAgent) Close() error { return a.client.Close() }

func (a *remoteAgent) Run(ctx context.Context, turn agent.Turn) (task.Outcome, error) {
	request := turn.Request()
	link, hasMessage := lastLink(turn)
	switch {
	case request.Recovered && !hasMessage:
		return task.Outcome{}, errInDoubt
	case request.FollowUp() && link.TaskID == "":
		return task.Outcome{}, errNoPeerTask
	}

	if link.TaskID == "" && !request.Unstored {
		var err error
		link.ContextID, err = a.knownContext(ctx, turn)
		if err != nil {
			return task.Outcome{}, err
		}
	}
	outbound := a.outbound(request, link)
	relay := newRelay(turn)
	defer relay.stop(nil)
	if request.Unstored {
		return a.chat(ctx, relay, outbound)
	}

	dispatch := a.client.NewDispatch(request, link, relay)
	outcome, err := converse(ctx, relay, dispatch, outbound)
	switch {
	case task.Parked(outcome.State) && request.Unattended:
		return task.Outcome{}, errUnattended
	case outcome.State.Terminal() && !relay.linked && link.TaskID == "":
		return outcome, a.keepContext(turn, dispatch.ContextID())
	}
	return outcome, err
}

// converse runs a dispatch, and cancels the peer's task if nobody is left to read or answer it.
func converse(ctx context.Context, relay *relay, dispatch *peer.Dispatch, outbound *a2a.SendMessageRequest) (task.Outcome, error) {
	request := relay.Request()
	// This outlasts Run, which can return on a failed write a moment before ctx gives the reason.
	forgoCancel := context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); errors.Is(cause, task.ErrCanceled) || errors.Is(cause, task.ErrTimedOut) {
			dispatch.Cancel(ctx)
		}
	})

	var outcome task.Outcome
	var err error
	if request.Recovered {
		relay.allowHandover()
		outcome, err = dispatch.Attach(relay.ctx)
	} else {
		outcome, err = dispatch.Send(ctx, relay.ctx, outbound)
	}

	asks := task.Parked(outcome.State)
	if asks && ctx.Err() != nil { // the peer's task is being canceled, so its question cannot be answered
		return task.Outcome{}, context.Cause(ctx)
	}
	_, failed := errors.AsType[*content.Failure](err)
	hasTask := relay.linked || request.Recovered || request.FollowUp()
	if (failed && hasTask || asks && request.Unattended) && forgoCancel() {
		go dispatch.Cancel(ctx)
	} else if outcome.State.Terminal() {
		forgoCancel()
	}
	return outcome, err
}

// outbound is the current message under the peer's ids.
func (a *remoteAgent) outbound(request *task.Request, link peer.Link) *a2a.SendMessageRequest {
	message := *request.Message
	message.ID = peer.MessageID(request, a.scope, "")
	message.TaskID, message.ContextID = link.TaskID, link.ContextID
	if link.TaskID == "" {
		message.ContextID = cmp.Or(link.ContextID, peer.ContextID(request, a.scope))
	}
	message.ReferenceTasks = peer.MapReferences(message.ReferenceTasks, request.ID, link.TaskID)
	return &a2a.SendMessageRequest{
		Message: &message, Metadata: request.Metadata,
		Config: &a2a.SendMessageConfig{AcceptedOutputModes: request.AcceptedOutputModes},
	}
}

// Cancel implements agent.Canceler.
func (a *remoteAgent) Cancel(ctx context.Context, turn agent.Turn) {
	link, _ := lastLink(turn)
	a.client.NewDispatch(turn.Request(), link, nil).Cancel(ctx)
}
