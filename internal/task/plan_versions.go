package task

import (
	"bytes"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// PlanID is the artifact that shows a team's plan. Each change replaces the whole of it, and a parent's log is read
// whenever a child ends. So a version that has been replaced is decoded only for a reader that is shown it.
const PlanID a2a.ArtifactID = "plan"

// replacedPlan is the stored line of such a version.
type replacedPlan []byte

// entry holds the version's place in a fold, where a later one always takes it.
func (line replacedPlan) entry() Entry {
	return Entry{Kind: KindArtifact, Artifact: planOf(&a2a.Part{Content: a2a.Data{Value: line}})}
}

func planOf(part *a2a.Part) *a2a.TaskArtifactUpdateEvent {
	return &a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{ID: PlanID, Parts: a2a.ContentParts{part}}}
}

func (e *Entry) replacedPlan() (line replacedPlan) {
	if e.Kind == KindArtifact && len(e.Artifact.Artifact.Parts) == 1 {
		line, _ = e.Artifact.Artifact.Parts[0].Data().(replacedPlan)
	}
	return line
}

// isPlanVersion knows the line by its two ends. One that appends has more after the artifact's metadata.
func isPlanVersion(line []byte) bool {
	return bytes.HasPrefix(line, []byte(`{"artifact":{"artifact":{"artifactId":"`+PlanID+`",`)) &&
		bytes.HasSuffix(line, []byte(`}],"metadata":{"type":"`+PlanID+`"}}}}`+"\n"))
}

// replacesPlan reports whether the rest of a chunk, or the later ones, have another version within the same turn.
func replacesPlan(rest []byte, later [][]byte) bool {
	for {
		for line := range bytes.Lines(rest) {
			if bytes.HasPrefix(line, []byte(`{"prompt":`)) { // the task may be folded up to there
				return false
			} else if isPlanVersion(line) {
				return true
			}
		}
		if len(later) == 0 {
			return false
		}
		rest, later = later[0], later[1:]
	}
}

// update is the event of an artifact's entry.
func (e *Entry) update() *a2a.TaskArtifactUpdateEvent {
	line := e.replacedPlan()
	if line == nil {
		return e.Artifact
	}
	r := logReader()
	r.Reset(line)
	if decoded := decodeEntry(r); r.Err() == nil {
		return decoded.Artifact
	}
	return planOf(a2a.NewTextPart(UnreadableReason))
}
