package task

import (
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/wire"
)

// ValueWeight is what each value counts, besides the length of its text. That is the gateway's one measure of
// size, for requests, logs and replies alike: about the memory that they take once they are decoded.
const ValueWeight = 64

// Weight measures an event.
func Weight(event a2a.Event) (size int) {
	switch event := event.(type) {
	case *a2a.Task:
		for _, artifact := range event.Artifacts {
			size += artifactWeight(artifact)
		}
		for _, message := range event.History {
			size += messageWeight(message)
		}
		size += messageWeight(event.Status.Message)
	case *a2a.TaskStatusUpdateEvent:
		size = messageWeight(event.Status.Message)
	case *a2a.TaskArtifactUpdateEvent:
		size = artifactWeight(event.Artifact)
	}
	return size + metadataWeight(event.Meta())
}

// size is the weight of the entry.
func (e *Entry) size() int {
	switch e.Kind {
	case KindLease:
		return 0
	case KindPrompt:
		return ValueWeight + metadataWeight(e.Prompt.Metadata) + messageWeight(e.Prompt.Message) + stringsWeight(e.Prompt.AcceptedOutputModes) +
			filesWeight(e.Prompt.Files) + len(e.Prompt.OutputSchema) + len(e.Prompt.Sealed)
	case KindStatus:
		return ValueWeight + metadataWeight(e.Status.Metadata) + messageWeight(e.Status.Message)
	case KindArtifact:
		return ValueWeight + metadataWeight(e.Artifact.Metadata) + artifactWeight(e.Artifact.Artifact)
	default:
		return ValueWeight + len(e.ArtifactID) + len(e.Name) + len(e.Text)
	}
}

func artifactWeight(artifact *a2a.Artifact) int {
	return len(artifact.ID) + len(artifact.Name) + len(artifact.Description) + partsWeight(artifact.Parts) + metadataWeight(artifact.Metadata) +
		stringsWeight(artifact.Extensions)
}

func messageWeight(message *a2a.Message) int {
	if message == nil {
		return 0
	}
	return len(message.ID) + partsWeight(message.Parts) + metadataWeight(message.Metadata) + stringsWeight(message.Extensions) +
		stringsWeight(message.ReferenceTasks)
}

func partsWeight(parts a2a.ContentParts) (size int) {
	for _, part := range parts {
		size += ValueWeight + len(part.Text()) + len(part.Raw()) + len(part.URL()) + len(part.Filename) + len(part.MediaType) +
			metadataWeight(part.Metadata)
		if data := part.Data(); data != nil {
			size += valueWeight(data)
		}
	}
	return size
}

func filesWeight(files []content.File) (size int) {
	for i := range files {
		size += ValueWeight + len(files[i].Name) + len(files[i].MediaType) + len(files[i].Blob) + len(files[i].Text)
	}
	return size
}

func stringsWeight[S ~string](values []S) (size int) {
	for _, value := range values {
		size += ValueWeight + len(value)
	}
	return size
}

func metadataWeight(members map[string]any) int {
	if len(members) == 0 {
		return 0
	}
	return valueWeight(members)
}

func valueWeight(value any) int {
	size := ValueWeight
	switch value := value.(type) {
	case string:
		size += len(value)
	case json.Number:
		size += len(value)
	case json.RawMessage:
		size += len(value)
	case wire.Encoded:
		size += len(value)
	case replacedPlan:
		size += len(value)
	case []any:
		for _, element := range value {
			size += valueWeight(element)
		}
	case map[string]any:
		for key, member := range value {
			size += len(key) + valueWeight(member)
		}
	}
	return size
}
