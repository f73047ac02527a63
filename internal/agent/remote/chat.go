package remote

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/task"
)

// chatRelay is the peer.Sink for a chat client, which takes only text and cannot take any back. It gives the
// turn the two artifacts that a model agent would.
type chatRelay struct {
	*peer.Collector
	relay *relay
	text  *peer.TextStream
}

func (a *remoteAgent) chat(ctx context.Context, r *relay, outbound *a2a.SendMessageRequest) (task.Outcome, error) {
	if err := addChatHistory(ctx, r, outbound.Message); err != nil {
		return task.Outcome{}, err
	}
	sink := &chatRelay{relay: r, text: peer.NewTextStream(func(text string) error { return r.Text(task.ResponseID, task.ResponseName, text) })}
	dispatch := a.client.NewDispatch(r.Request(), peer.Link{}, sink)
	const copies = 2 // the collector's, and the text stream's
	sink.Collector = a.client.NewCollector(func(bytes int) error { return dispatch.Keep(r.ctx, copies*bytes) })
	outcome, err := converse(ctx, r, dispatch, outbound)
	if err != nil {
		return task.Outcome{}, err
	}
	return sink.finish(outcome)
}

func (c *chatRelay) Linked(link peer.Link) error { return c.relay.Linked(link) }

func (c *chatRelay) Artifact(update *a2a.TaskArtifactUpdateEvent) error {
	if err := c.Collector.Artifact(update); err != nil {
		return err
	}
	return c.text.Update(update)
}

// finish completes the turn with the peer's answer, or with its question, which the client's next request
// answers.
func (c *chatRelay) finish(outcome task.Outcome) (task.Outcome, error) {
	asks := task.Parked(outcome.State)
	if asks && (outcome.Message == nil || len(outcome.Message.Parts) == 0) {
		return task.Outcome{}, errUnattended
	}
	if !asks && outcome.State != a2a.TaskStateCompleted {
		return outcome, nil
	}
	answer, err := c.text.End(c.Settled(outcome))
	if err != nil {
		return task.Outcome{}, err
	}
	final := &a2a.Artifact{ID: task.FinalID, Name: task.FinalName, Parts: a2a.ContentParts{a2a.NewTextPart(answer)}}
	completed := task.Outcome{State: a2a.TaskStateCompleted, Metadata: outcome.Metadata}
	return completed, c.relay.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: final, LastChunk: true})
}

// addChatHistory puts a chat client's earlier messages before the new one, since A2A has no place for them. The
// client may have edited them, so they go to a conversation that the peer remembers nothing of.
func addChatHistory(ctx context.Context, turn agent.Turn, message *a2a.Message) error {
	var paragraphs []string
	err := turn.Earlier(ctx, func(earlier *task.Exchange) bool {
		if earlier.Answer != "" {
			paragraphs = append(paragraphs, "Assistant: "+earlier.Answer)
		}
		if earlier.Prompt != "" {
			paragraphs = append(paragraphs, "User: "+earlier.Prompt)
		}
		return true
	})
	if err != nil || len(paragraphs) == 0 {
		return err
	}
	paragraphs = append(paragraphs, "The conversation so far, in which you are the assistant:")
	slices.Reverse(paragraphs)
	paragraphs = append(paragraphs, "The user's new message:", task.MessageText(message))

	parts := a2a.ContentParts{a2a.NewTextPart(strings.Join(paragraphs, "\n\n"))} // some peers read only one text part
	for _, part := range message.Parts {
		if _, isText := part.Content.(a2a.Text); !isText {
			parts = append(parts, part)
		}
	}
	message.Parts, message.ContextID = parts, peer.ContextID(turn.Request(), rand.Text())
	return nil
}
