package peer

import (
	"bytes"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// changes returns the updates that turn the artifacts we hold into those of a snapshot: nothing for
// one that is the same, an append for one that has grown, and a replacement for any other.
func changes(held, snapshot []*a2a.Artifact) []*a2a.TaskArtifactUpdateEvent {
	byID := make(map[a2a.ArtifactID]*a2a.Artifact, len(held))
	for _, artifact := range held {
		byID[artifact.ID] = artifact
	}
	var updates []*a2a.TaskArtifactUpdateEvent
	for _, artifact := range snapshot {
		update := &a2a.TaskArtifactUpdateEvent{Artifact: artifact}
		if old := byID[artifact.ID]; old != nil && same((*wire.Writer).Artifact, heading(old), heading(artifact)) {
			rest, continued := remainder(old.Parts, artifact.Parts)
			if continued && len(rest) == 0 {
				continue
			} else if continued {
				update.Append, update.Artifact = true, &a2a.Artifact{ID: artifact.ID, Name: artifact.Name, Parts: rest}
			}
		}
		updates = append(updates, update)
	}
	return updates
}

func heading(artifact *a2a.Artifact) *a2a.Artifact {
	bare := *artifact
	bare.Parts = nil
	return &bare
}

// remainder returns what follows the prefix in whole, if whole starts with it. Where plain text is
// split into parts does not count, since our log merges it and a peer may not.
func remainder(prefix, whole a2a.ContentParts) (rest a2a.ContentParts, continued bool) {
	used := 0 // bytes of whole[0] that are matched
	dropSpent := func() {
		for len(whole) > 0 && task.PlainText(whole[0]) && used == len(whole[0].Text()) {
			whole, used = whole[1:], 0
		}
	}
	dropSpent()
	for _, part := range prefix {
		if !task.PlainText(part) {
			if len(whole) == 0 || !same((*wire.Writer).Parts, a2a.ContentParts{part}, whole[:1]) {
				return nil, false
			}
			whole = whole[1:]
			dropSpent()
			continue
		}
		for text := part.Text(); text != ""; dropSpent() {
			if len(whole) == 0 || !task.PlainText(whole[0]) {
				return nil, false
			}
			next := whole[0].Text()[used:]
			length := min(len(text), len(next))
			if text[:length] != next[:length] {
				return nil, false
			}
			text, used = text[length:], used+length
		}
	}
	if used > 0 {
		whole = slices.Clone(whole)
		whole[0] = a2a.NewTextPart(whole[0].Text()[used:])
	}
	return whole, true
}

// shows reports whether a task already has this status message and this metadata.
func shows(held *a2a.Task, message *a2a.Message, metadata map[string]any) bool {
	for key, value := range metadata {
		if !same((*wire.Writer).Any, value, held.Metadata[key]) {
			return false
		}
	}
	return message == nil || held.Status.Message != nil && same((*wire.Writer).Parts, message.Parts, held.Status.Message.Parts)
}

// same compares values as JSON, where it does not matter which Go types a store or a binding gave them.
func same[T any](write func(*wire.Writer, T), a, b T) bool {
	first, second := wire.GetWriter(wire.V1), wire.GetWriter(wire.V1)
	defer first.Release()
	defer second.Release()
	write(first, a)
	write(second, b)
	return bytes.Equal(first.Buf, second.Buf)
}
