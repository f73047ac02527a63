package peer

import (
	"context"
	"io"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// afterwordPatience is how long a stream is still read after its last status, if the answer has yet to come.
const afterwordPatience = 2 * time.Second

// finalUpdate is a 0.3 status update that ends its stream although the task has not settled.
type finalUpdate struct{ *a2a.TaskStatusUpdateEvent }

// readStream sends the message and absorbs the events that answer it.
func (d *Dispatch) readStream(ctx context.Context, request *a2a.SendMessageRequest) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var stale, last a2a.Event
	var impatience *time.Timer
	for event, err := range d.endpoint.stream(ctx, d.header(), request) {
		announcedEnd := impatience != nil
		if announcedEnd {
			impatience.Stop()
			impatience = nil
		}
		if err != nil && announcedEnd {
			return nil
		} else if err != nil {
			return err
		}
		opening := !d.answered
		stale, last, d.answered = nil, event, true
		// A follow-up's stream may open with the task as it was, still asking the old question.
		if opening && request.Message.TaskID != "" && isParkedTask(event) {
			stale = event
			continue
		}
		if err := d.absorbStreamed(event); err != nil || d.settled() && (announcedEnd || !d.expectsAfterword(event)) {
			return err
		}
		if d.settled() || d.abandoned {
			impatience = time.AfterFunc(afterwordPatience, hangUp)
		}
	}
	_, endsInMessage := last.(*a2a.Message)
	switch {
	case stale != nil: // nothing came after it, so it was the answer
		return d.absorb(stale)
	case d.settled():
	case endsInMessage && (!d.linked || d.heard.hasLoneMessage()):
		d.outcome.State = a2a.TaskStateCompleted
	case !d.linked:
		return broken(io.ErrUnexpectedEOF)
	}
	return nil
}

func (d *Dispatch) absorbStreamed(event a2a.Event) error {
	d.abandoned = false
	switch event := event.(type) {
	case *a2a.Message:
		return d.absorbPiece(event)
	case finalUpdate:
		d.abandoned = true
		return d.absorb(event.TaskStatusUpdateEvent)
	default:
		return d.absorb(event)
	}
}

// expectsAfterword is for Agno, which sends the task, with its answer and files, after the last status.
func (d *Dispatch) expectsAfterword(event a2a.Event) bool {
	_, isStatus := event.(*a2a.TaskStatusUpdateEvent)
	return isStatus && d.outcome.State.Terminal() && d.heard.artifacts < words && !hasSubstance(d.outcome.Message)
}

// absorbPiece takes a Message event. By the specification it is the whole answer, but Agno and Microsoft's Agent
// Framework send one for each token. So each is held until the next shows that it was a piece.
func (d *Dispatch) absorbPiece(message *a2a.Message) error {
	d.noteContext(message.ContextID)
	if spoken(message) == nil {
		return nil
	}
	err := d.showPiece()
	d.heard.message = message
	return err
}

// showPiece adds the held message to the streamed answer.
func (d *Dispatch) showPiece() error {
	piece := d.heard.message
	if piece == nil {
		return nil
	}
	d.heard.message = nil
	d.heard.pieces++
	artifact := &a2a.Artifact{ID: task.ResponseID, Name: task.ResponseName, Parts: piece.Parts}
	return d.emit(&a2a.TaskArtifactUpdateEvent{Append: d.heard.pieces > 1, Artifact: artifact})
}

// joinPieces returns what the Message events said between them, or nil if there were none.
func (d *Dispatch) joinPieces() (*a2a.Message, error) {
	last := d.heard.message
	if d.heard.pieces == 0 {
		return last, nil
	}
	var shown a2a.ContentParts
	for _, artifact := range d.held().Artifacts {
		if artifact.ID == task.ResponseID {
			shown = artifact.Parts
		}
	}
	if d.heard.pieces > 1 && textOf(shown) != "" && withoutSpace(textOf(shown)) == withoutSpace(textOf(last.Parts)) {
		return last, nil // the pieces, and then the whole
	}
	return &a2a.Message{Parts: mergeText(append(shown[:len(shown):len(shown)], last.Parts...))}, d.showPiece()
}
