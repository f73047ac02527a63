package task

import (
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// overhead is charged for each entry and part, so that empty ones also reach the output limit.
const overhead = 64

// ValueWeight is about the memory that one decoded value of data or metadata takes.
const ValueWeight = 64

// scale estimates sizes without encoding anything. It adds its own number of bytes for each value.
type scale int

const encoded, decoded scale = 2, ValueWeight

// Weight estimates the memory that a copy of the event takes.
func Weight(event a2a.Event) (size int) {
	switch event := event.(type) {
	case *a2a.Task:
		for _, artifact := range event.Artifacts {
			size += decoded.artifact(artifact)
		}
		for _, message := range event.History {
			size += decoded.message(message)
		}
		size += decoded.message(event.Status.Message)
	case *a2a.TaskStatusUpdateEvent:
		size = decoded.message(event.Status.Message)
	case *a2a.TaskArtifactUpdateEvent:
		size = decoded.artifact(event.Artifact)
	}
	return size + decoded.metadata(event.Meta())
}

// size estimates the bytes that the entry holds.
func (e *Entry) size() int {
	switch e.Kind {
	case KindLease:
		return 0
	case KindPrompt:
		return overhead + encoded.metadata(e.Prompt.Metadata) + encoded.message(e.Prompt.Message) + stringsSize(encoded, e.Prompt.AcceptedOutputModes)
	case KindStatus:
		return overhead + encoded.metadata(e.Status.Metadata) + encoded.message(e.Status.Message)
	case KindArtifact:
		return overhead + encoded.metadata(e.Artifact.Metadata) + encoded.artifact(e.Artifact.Artifact)
	default:
		return overhead + len(e.ArtifactID) + len(e.Name) + len(e.Text)
	}
}

func (s scale) artifact(artifact *a2a.Artifact) int {
	return len(artifact.ID) + len(artifact.Name) + len(artifact.Description) + s.parts(artifact.Parts) + s.metadata(artifact.Metadata) +
		stringsSize(s, artifact.Extensions)
}

func (s scale) message(message *a2a.Message) int {
	if message == nil {
		return 0
	}
	return len(message.ID) + s.parts(message.Parts) + s.metadata(message.Metadata) + stringsSize(s, message.Extensions) +
		stringsSize(s, message.ReferenceTasks)
}

func (s scale) parts(parts a2a.ContentParts) (size int) {
	for _, part := range parts {
		size += overhead + len(part.Text()) + len(part.Raw()) + len(part.URL()) + len(part.Filename) + len(part.MediaType) +
			s.metadata(part.Metadata)
		if data := part.Data(); data != nil {
			size += s.value(data)
		}
	}
	return size
}

func stringsSize[S ~string](s scale, values []S) (size int) {
	for _, value := range values {
		size += int(s) + len(value)
	}
	return size
}

func (s scale) metadata(members map[string]any) int {
	if len(members) == 0 {
		return 0
	}
	return s.value(members)
}

func (s scale) value(value any) int {
	size := int(s)
	switch value := value.(type) {
	case string:
		size += len(value)
	case json.Number:
		size += len(value)
	case json.RawMessage:
		size += len(value)
	case []any:
		for _, element := range value {
			size += s.value(element)
		}
	case map[string]any:
		for key, member := range value {
			size += len(key) + s.value(member)
		}
	}
	return size
}
