package task

import "github.com/a2aproject/a2a-go/v2/a2a"

// Milestone is something that a reader who wants no deltas should hear of.
type Milestone struct {
	Events []a2a.Event
	// Cursor is where to go on from once all the events are delivered.
	Cursor Cursor
}

// Milestones returns, after a cursor, the changes of state and the artifacts, each whole. An artifact
// comes at its last chunk, or else when its turn settles. If the cursor cannot be honoured they start
// from the beginning.
func (l *Log) Milestones(after Cursor) (milestones []Milestone) {
	if !l.Honours(after) {
		after.Position = 0
	}
	info, whole := l.Info(), map[a2a.ArtifactID]*a2a.Artifact{}
	for _, artifact := range AnswerOnce(l.Task().Artifacts) {
		whole[artifact.ID] = artifact
	}
	var open []a2a.ArtifactID
	isOpen := map[a2a.ArtifactID]bool{}
	closed := func(ids ...a2a.ArtifactID) (events []a2a.Event) {
		for _, id := range ids {
			if isOpen[id] && whole[id] != nil {
				events = append(events, &a2a.TaskArtifactUpdateEvent{TaskID: info.TaskID, ContextID: info.ContextID, Artifact: whole[id], LastChunk: true})
			}
			delete(isOpen, id)
		}
		return events
	}
	for i := range l.entries {
		var events []a2a.Event
		switch entry := &l.entries[i]; entry.Kind {
		case KindPrompt:
			events = []a2a.Event{entry.Event(info)}
		case KindText, KindArtifact:
			id := entry.artifactID()
			if !isOpen[id] {
				open, isOpen[id] = append(open, id), true
			}
			if entry.Kind == KindArtifact && entry.Artifact.LastChunk {
				events = closed(id)
			}
		case KindStatus:
			if entry.Status.State != a2a.TaskStateWorking { // a prompt has said that, and the rest is progress
				events, open = append(closed(open...), entry.Event(info)), nil
			}
		}
		if entry := &l.entries[i]; len(events) > 0 && entry.End > after.Position {
			milestones = append(milestones, Milestone{Events: events, Cursor: entry.Cursor()})
		}
	}
	return milestones
}
