package peer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// The artifact for a peer's last message when other artifacts may hold the answer.
const (
	closingID   = a2a.ArtifactID("status_message")
	closingName = "Status Message"
)

// answer turns the message that completes a task into an artifact, less what the others already
// say. Some callers join all the text that they get, and some read only artifacts.
func (e *Exchange) answer(message *a2a.Message) error {
	if message == nil {
		return nil
	}
	held := e.held().Artifacts
	parts := unsaid(message, task.AnswerOnce(held))
	if len(parts) == 0 {
		return nil
	}
	artifact := &a2a.Artifact{ID: task.FinalID, Name: task.FinalName, Parts: parts, Metadata: message.Metadata, Extensions: message.Extensions}
	if slices.ContainsFunc(held, mayBeTheAnswer) {
		artifact.ID, artifact.Name = closingID, closingName
	}
	return e.emit(&a2a.TaskArtifactUpdateEvent{LastChunk: true, Artifact: artifact})
}

// mayBeTheAnswer counts the two reserved ids too, since a new final would hide or replace them.
func mayBeTheAnswer(artifact *a2a.Artifact) bool {
	return artifact.ID == task.FinalID || artifact.ID == task.ResponseID || slices.ContainsFunc(artifact.Parts, isText)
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

func isText(part *a2a.Part) bool {
	_, text := part.Content.(a2a.Text)
	return text
}

// withoutSpace lets texts be compared however a peer trimmed or joined their pieces.
func withoutSpace(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}
