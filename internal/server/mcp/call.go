package mcp

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// toolCall is one tools/call request.
type toolCall struct {
	*Server
	*message
	call *gateway.Call
	x    RoundTrip
	// taskID is empty until the call has a task.
	taskID a2a.TaskID
	// asked is the question that the user was last shown.
	asked    question
	progress progress
}

func (c *toolCall) serve(ctx context.Context, info *agent.Info) error {
	stream, err := c.start(ctx, info)
	if errors.Is(err, a2a.ErrInvalidParams) || errors.Is(err, a2a.ErrUnsupportedContentType) || errors.Is(err, a2a.ErrTaskNotFound) {
		return c.finish(&result{text: err.Error(), isError: true}) // a model sees results, and can mend its call
	}
	if err == nil {
		err = c.follow(ctx, stream, info)
	}
	// A client with a session cancels in a message of its own, and a shutdown also ends connections.
	if err != nil && ctx.Err() != nil && c.taskID != "" && c.session == "" && !c.x.Draining() {
		return errors.Join(err, c.cancel(context.WithoutCancel(ctx), c.call, c.taskID))
	}
	return err
}

// start begins a task, or takes up the one whose question the request answers.
func (c *toolCall) start(ctx context.Context, info *agent.Info) (*gateway.Stream, error) {
	if c.state == "" {
		prompt, err := c.prompt()
		if err == nil && info.Remote && prompt.ContextID != "" {
			err = c.refuseWhilePeerAsks(ctx, prompt.ContextID)
		}
		if err != nil {
			return nil, err
		}
		stream, err := c.gateway.SendStream(ctx, c.call, &a2a.SendMessageRequest{Message: prompt})
		if err == nil {
			c.taskID = stream.TaskID()
		}
		return stream, err
	}
	id, digest := parseState(c.state)
	c.taskID = id
	// With no reply the question is asked again.
	if c.reply.action != "" {
		c.asked.digest = digest
		if err := c.answer(ctx, c.call, c.state, c.reply); err != nil {
			return nil, err
		}
	}
	return c.subscribe(ctx)
}

// refuseWhilePeerAsks keeps the calling model out of a conversation in which a question is open. A peer may take
// whatever comes next in that conversation as the user's answer, though it names no task.
func (c *toolCall) refuseWhilePeerAsks(ctx context.Context, contextID string) error {
	waiting, err := c.gateway.List(ctx, c.call, &a2a.ListTasksRequest{ContextID: contextID, Status: a2a.TaskStateInputRequired, PageSize: 1})
	if err != nil || len(waiting.Tasks) == 0 {
		return err
	}
	return wire.Invalidf("task %s in that conversation is waiting for the user, and you cannot answer for them; "+
		"leave out context_id to start a new conversation", waiting.Tasks[0].ID)
}

func (c *toolCall) subscribe(ctx context.Context) (*gateway.Stream, error) {
	c.call.LastEventID = "0" // so that a finished task still gives a stream
	return c.gateway.Subscribe(ctx, c.call, "", c.taskID)
}

// follow takes the task through its questions to the call's result.
func (c *toolCall) follow(ctx context.Context, stream *gateway.Stream, info *agent.Info) error {
	for {
		settled, err := c.await(ctx, stream)
		if err != nil {
			return err
		}
		if settled.Status.State.Terminal() {
			return c.finish(c.resultOf(settled, info))
		}
		if c.isNewQuestion(settled.Status) {
			next := questionOf(settled)
			// The same question again means that the user left it open.
			if !c.canAsk || !next.forCaller || next.digest == c.asked.digest {
				return c.finish(&result{task: settled, text: next.whereToAnswer(c.origin, settled.ID), isError: true})
			}
			c.asked = next
			if c.revision == sessionless {
				return c.x.Result(func(w *wire.Writer) { c.writeInputRequired(w, settled.ID) })
			}
			if err := c.x.Event(func(w *wire.Writer) { next.writeRequest(w, settled.ID) }); err != nil {
				return err
			}
		}
		stream, err = c.subscribe(ctx)
		if err != nil {
			return err
		}
	}
}

func (c *toolCall) isNewQuestion(status a2a.TaskStatus) bool {
	return task.Parked(status.State) && (c.asked.digest == "" || messageID(status) != c.asked.messageID)
}

// await returns the task once it has finished or has a new question, and closes the stream.
func (c *toolCall) await(ctx context.Context, stream *gateway.Stream) (*a2a.Task, error) {
	defer stream.Close()
	if c.progressToken == nil && c.asked.digest == "" {
		return c.awaitQuietly(ctx, stream)
	}
	for {
		events, last, err := stream.Next(ctx, c.gateway.Settings.KeepAlive)
		if err != nil {
			return nil, err
		}
		for _, event := range events {
			switch event := event.Event.(type) {
			case *a2a.Task:
				last = last || c.isNewQuestion(event.Status)
			case *a2a.TaskStatusUpdateEvent:
				last = last || c.isNewQuestion(event.Status)
			}
		}
		if err := c.report(events); err != nil {
			return nil, err
		}
		if last {
			return stream.Task(), nil
		}
	}
}

// awaitQuietly does not wake for each word.
func (c *toolCall) awaitQuietly(ctx context.Context, stream *gateway.Stream) (*a2a.Task, error) {
	for {
		patience, stop := context.WithTimeout(ctx, c.gateway.Settings.KeepAlive)
		settled, err := stream.Wait(patience)
		quiet := patience.Err() != nil && ctx.Err() == nil
		stop()
		if err == nil || !quiet {
			return settled, err
		}
		if err := c.x.KeepAlive(); err != nil {
			return nil, err
		}
	}
}
