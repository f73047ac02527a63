package peers

import (
	"context"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

const firstEventWait = 500 * time.Millisecond

// outputModes are what a model can be given.
var outputModes = append([]string{content.PlainText, content.JSON}, content.MediaTypes...)

// ask sends a peer one message, unless the call has a task there already, and returns the settled task.
func ask(ctx context.Context, client *peer.Client, invocation tools.Invocation, message *a2a.Message) (*a2a.Task, error) {
	answer := &collector{named: make(chan struct{}), onLink: invocation.Linked}
	dispatch := client.NewDispatch(invocation.Request, linkOf(invocation), answer)
	answer.Collector = client.NewCollector(func(bytes int) error { return dispatch.Keep(ctx, bytes) })
	// A 0.3 peer's task can be canceled only by the id in its first event, which may be on its way.
	listening, hangUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer hangUp(nil)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-answer.named:
		case <-time.After(firstEventWait):
		}
		hangUp(context.Cause(ctx))
	})()
	var outcome task.Outcome
	var err error
	if invocation.Link != nil {
		answer.linked = true
		outcome, err = dispatch.Attach(ctx)
	} else {
		outcome, err = dispatch.Send(ctx, listening, &a2a.SendMessageRequest{
			Message: message, Config: &a2a.SendMessageConfig{AcceptedOutputModes: outputModes},
		})
	}
	// Unless another replica takes the call up, a task that it leaves unfinished has no reader.
	unfinished := !outcome.State.Terminal() && (answer.linked || ctx.Err() != nil)
	switch {
	case !unfinished || errors.Is(context.Cause(ctx), task.ErrAbandoned):
	case task.Parked(outcome.State): // waited for, or the peer could take the model's next request for a person's answer
		dispatch.Cancel(ctx)
	default:
		go dispatch.Cancel(ctx)
	}
	if err != nil {
		return nil, err
	}
	settled := answer.Settled(outcome)
	settled.ContextID = dispatch.ContextID()
	return settled, nil
}

// collector is the peer.Sink of a call.
type collector struct {
	*peer.Collector
	onLink func(task.PeerTask) error
	linked bool
	// named is closed once the peer has named its task.
	named chan struct{}
}

func (c *collector) Linked(link peer.Link) error {
	if !c.linked {
		close(c.named)
	}
	c.linked = true
	return c.onLink(task.PeerTask{TaskID: link.TaskID, ContextID: link.ContextID})
}
