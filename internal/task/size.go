package task

import (
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// overhead is charged for each entry and part, so that empty ones also reach the output limit.
const overhead = 64

// size estimates the bytes that the entry holds, without encoding it.
func (e *Entry) size() int {
	switch e.Kind {
	case KindLease:
		return 0
	case KindPrompt:
		return overhead + valueSize(e.Prompt.Metadata) + messageSize(e.Prompt.Message) + stringsSize(e.Prompt.AcceptedOutputModes)
	case KindStatus:
		return overhead + valueSize(e.Status.Metadata) + messageSize(e.Status.Message)
	case KindArtifact:
		artifact := e.Artifact.Artifact
		return overhead + len(artifact.ID) + len(artifact.Name) + len(artifact.Description) + partsSize(artifact.Parts) +
			valueSize(artifact.Metadata) + valueSize(e.Artifact.Metadata) + stringsSize(artifact.Extensions)
	default:
		return overhead + len(e.ArtifactID) + len(e.Name) + len(e.Text)
	}
}

func messageSize(message *a2a.Message) int {
	if message == nil {
		return 0
	}
	return len(message.ID) + partsSize(message.Parts) + valueSize(message.Metadata) + stringsSize(message.Extensions) +
		stringsSize(message.ReferenceTasks)
}

func partsSize(parts a2a.ContentParts) (size int) {
	for _, part := range parts {
		size += overhead + len(part.Text()) + len(part.Raw()) + len(part.URL()) + valueSize(part.Data()) +
			len(part.Filename) + len(part.MediaType) + valueSize(part.Metadata)
	}
	return size
}

func stringsSize[S ~string](values []S) (size int) {
	for _, value := range values {
		size += 2 + len(value)
	}
	return size
}

func valueSize(value any) int {
	size := 2
	switch value := value.(type) {
	case string:
		size += len(value)
	case json.Number:
		size += len(value)
	case json.RawMessage:
		size += len(value)
	case []any:
		for _, element := range value {
			size += valueSize(element)
		}
	case map[string]any:
		for key, member := range value {
			size += len(key) + valueSize(member)
		}
	}
	return size
}
