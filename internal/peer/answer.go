package peer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// The artifact for a peer's last message when other artifacts may hold the answer.
const (
	closingID   = a2a.ArtifactID("status_message")
	closingName = "Status Message"
)

var errNoAnswer = &fault{reason: "The peer finished without an answer"}

// heard is what the peer has said that may be its answer. Frameworks differ in where they put it.
type heard struct {
	// artifacts is the most that any of its artifacts holds.
	artifacts substance
	// message is the latest Message event, and pieces counts those before it, which have gone to the sink.
	message *a2a.Message
	pieces  int
	// history is that of its settled task.
	history []*a2a.Message
}

// hasLoneMessage tells the Message that the specification allows from the first token of one of Agno's streams.
func (h *heard) hasLoneMessage() bool {
	return h.message != nil && h.pieces == 0 && h.message.Metadata["agno_content_category"] == nil
}

// finish gives the settled outcome its answer, its question or its reason, from wherever the peer put it.
func (d *Dispatch) finish(ctx context.Context) error {
	if d.outcome.State == a2a.TaskStateCompleted {
		return d.complete(ctx)
	}
	said, err := d.joinPieces()
	if err != nil {
		return err
	}
	said = cmp.Or(lastWords(d.heard.history), said)
	switch state := d.outcome.State; {
	case task.Parked(state) && d.outcome.Message == nil && said != nil:
		d.outcome.Message = a2a.NewMessage(a2a.MessageRoleAgent, said.Parts...)
	case state == a2a.TaskStateFailed || state == a2a.TaskStateRejected:
		if d.outcome.Message == nil {
			reason := "The peer gave up on the task without saying why."
			if text := task.MessageText(said); text != "" {
				reason = "The peer gave up on the task. Its last words were: " + text
			}
			d.outcome.Message = a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(reason))
		}
		d.redact(d.outcome)
	}
	return nil
}

// complete makes sure that the artifacts hold the whole answer once, and fails if there is none.
func (d *Dispatch) complete(ctx context.Context) error {
	said, err := d.joinPieces()
	if err != nil {
		return err
	}
	if err := d.checkStreamed(ctx); err != nil {
		return err
	}
	lacking := func() bool { return d.heard.artifacts < words && !hasSubstance(spoken(d.outcome.Message)) }
	if said == nil && lacking() && len(d.heard.history) == 0 && d.link.TaskID != "" {
		// A stream has no history, and the JavaScript SDK gives a task's only when asked for a length.
		if err := d.confirm(ctx, replyBounds.Values); err != nil {
			return err
		}
	}
	if lacking() {
		if last := answerIn(d.heard.history); last != nil && (said == nil || !says(textOf(said.Parts), textOf(last.Parts))) {
			said = last
		}
		if !hasSubstance(said) && d.heard.artifacts == nothing {
			return errNoAnswer
		}
	}
	if d.heard.pieces > 0 {
		err = d.answerInPieces(said)
	} else {
		err = d.answer(said)
	}
	closing := spoken(d.outcome.Message)
	d.outcome.Message = nil
	return cmp.Or(err, d.answer(closing))
}

// checkStreamed looks at what a stream has left in the artifacts.
func (d *Dispatch) checkStreamed(ctx context.Context) error {
	if !d.endpoint.streaming {
		return nil
	}
	left, streamed, final := nothing, false, false
	for _, artifact := range d.held().Artifacts {
		left = max(left, substanceIn(artifact))
		streamed, final = streamed || artifact.ID == task.ResponseID, final || artifact.ID == task.FinalID
	}
	d.heard.artifacts = min(d.heard.artifacts, left) // text can be taken back
	if !streamed || final || d.heard.pieces > 0 || d.link.TaskID == "" {
		return nil
	}
	// On an agent's own URL a gateway streams only response, which also has what its model said before tool calls.
	return d.confirm(ctx, 0)
}

// answerInPieces follows an answer that was streamed as Message events with the whole of it, as for a model
// agent. If the peer's own artifacts say the same, they are left as its one copy.
func (d *Dispatch) answerInPieces(whole *a2a.Message) error {
	own := slices.DeleteFunc(slices.Clone(d.held().Artifacts), func(artifact *a2a.Artifact) bool { return artifact.ID == task.ResponseID })
	switch {
	case slices.ContainsFunc(own, func(artifact *a2a.Artifact) bool { return artifact.ID == task.FinalID }):
		return nil
	case len(unsaid(whole, own)) == 0:
		return d.withdraw(task.ResponseID)
	}
	return d.emit(&a2a.TaskArtifactUpdateEvent{LastChunk: true, Artifact: &a2a.Artifact{ID: task.FinalID, Name: task.FinalName, Parts: whole.Parts}})
}

// withdraw empties an artifact, since A2A cannot remove one.
func (d *Dispatch) withdraw(id a2a.ArtifactID) error {
	return d.emit(&a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{ID: id, Parts: a2a.ContentParts{a2a.NewTextPart("")}}})
}

// answer turns the message that completes a task into an artifact, less what the others already
// say. Some callers join all the text that they get, and some read only artifacts.
func (d *Dispatch) answer(message *a2a.Message) error {
	if !hasSubstance(message) {
		return nil
	}
	held := d.held().Artifacts
	parts := unsaid(message, task.AnswerOnce(held))
	if len(parts) == 0 {
		return nil
	}
	artifact := &a2a.Artifact{ID: task.FinalID, Name: task.FinalName, Parts: parts, Metadata: message.Metadata, Extensions: message.Extensions}
	if slices.ContainsFunc(held, mayBeTheAnswer) {
		artifact.ID, artifact.Name = closingID, closingName
	}
	return d.emit(&a2a.TaskArtifactUpdateEvent{LastChunk: true, Artifact: artifact})
}

// mayBeTheAnswer counts the two reserved ids too, since a new final would hide or replace them.
func mayBeTheAnswer(artifact *a2a.Artifact) bool {
	return artifact.ID == task.FinalID ||
		substanceIn(artifact) > nothing && (artifact.ID == task.ResponseID || slices.ContainsFunc(artifact.Parts, isText))
}

// unsaid returns the parts of a message that the artifacts do not repeat.
func unsaid(message *a2a.Message, artifacts []*a2a.Artifact) a2a.ContentParts {
	if len(artifacts) == 0 {
		return message.Parts
	}
	texts := make([]string, len(artifacts))
	for i, artifact := range artifacts {
		if rest, continued := remainder(message.Parts, artifact.Parts); continued && len(rest) == 0 {
			return nil
		}
		texts[i] = withoutSpace(task.ArtifactText(artifact))
	}
	if said := withoutSpace(task.MessageText(message)); said == "" || slices.Contains(texts, said) || said == strings.Join(texts, "") {
		return slices.DeleteFunc(slices.Clone(message.Parts), isText)
	}
	return message.Parts
}
