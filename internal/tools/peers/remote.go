package peers

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

var errCallTimedOut = errors.New("the call timed out")

// remote is an A2A server. It implements tools.Peer.
type remote struct {
	entry
	client *peer.Client
}

func (r *remote) ForwardedHeaders() []string { return r.config.Peer.Headers.Forwarded() }

func (r *remote) Close() error { return r.client.Close() }

// Tools never waits for the peer, so one that is down costs only the calls made to it.
func (r *remote) Tools(context.Context, *task.Request) ([]*tools.Tool, error) {
	var own string
	if profile := r.client.Profile(); profile != nil {
		own = profile.Description
	}
	return r.offer(own, func() *tools.Tool { return &tools.Tool{Call: r.call, Peer: r} }), nil
}

func (r *remote) call(ctx context.Context, invocation tools.Invocation) tools.Result {
	message := r.message(invocation)
	if message == nil {
		return failed(blankRequest)
	}
	if r.config.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, r.config.Timeout, errCallTimedOut)
		defer stop()
	}
	settled, err := ask(ctx, r.client, invocation, message)
	switch failure, explained := errors.AsType[*content.Failure](err); {
	case errors.Is(context.Cause(ctx), errCallTimedOut) && (err != nil || settled.Status.State == a2a.TaskStateCanceled):
		return r.timedOut()
	case explained:
		return failed(failure.Reason)
	case err != nil:
		return failed(err.Error())
	}
	result := resultOf(settled)
	if !invocation.Beside {
		result.Session = settled.ContextID
	}
	return result
}

func (r *remote) Find(ctx context.Context, invocation tools.Invocation) *task.PeerTask {
	message := r.message(invocation)
	if message == nil {
		return nil
	}
	if id := r.client.NewDispatch(invocation.Request, peer.Link{}, nil).Find(ctx, message); id != "" {
		return &task.PeerTask{TaskID: id, ContextID: message.ContextID}
	}
	return nil
}

func (r *remote) Cancel(ctx context.Context, invocation tools.Invocation) {
	if invocation.Link == nil {
		invocation.Link = r.Find(ctx, invocation)
	}
	r.client.NewDispatch(invocation.Request, linkOf(invocation), nil).Cancel(ctx)
}

func linkOf(invocation tools.Invocation) peer.Link {
	if invocation.Link == nil {
		return peer.Link{ContextID: knownContext(invocation)}
	}
	return peer.Link{TaskID: invocation.Link.TaskID, ContextID: invocation.Link.ContextID}
}
