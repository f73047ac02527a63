package task_test

import (
	"bytes"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

func planVersion(number float64) *a2a.TaskArtifactUpdateEvent {
	update := chunk(task.PlanID, false, false, a2a.ContentParts{a2a.NewDataPart(map[string]any{"version": number})})
	update.Artifact.Metadata = map[string]any{"type": "plan"}
	return update
}

func eventsOf(log *task.Log) (events []a2a.Event) {
	for _, entry := range log.Since(nil, 0, 1<<20) {
		events = append(events, entry.Event(log.Info()))
	}
	return events
}

func TestEveryVersionOfAPlanIsReadBack(t *testing.T) {
	t.Parallel()
	log := started()
	var chunks [][]byte
	var stored task.Mark
	for version := range 6 {
		log.AddArtifact(planVersion(float64(version)))
		switch version {
		case 1:
			log.AddArtifact(chunk(task.PlanID, true, false, text("a note")))
		case 2:
			log.AddStatus(status(a2a.TaskStateInputRequired))
			log.AddPrompt(log.Prompt())
		}
		if version%2 == 1 {
			chunks, stored = append(chunks, log.Encode(stored, nil)), log.Mark()
		}
	}
	read := decode(t, chunks...)
	same(t, read.Task(), log.Task())
	same(t, read.TaskAtTurnStart(), log.TaskAtTurnStart())
	same(t, eventsOf(read), eventsOf(log))
	same(t, string(read.Encode(task.Mark{}, nil)), string(bytes.Join(chunks, nil)))
}

func TestAReplacedPlanIsDecodedOnlyWhenItIsShown(t *testing.T) {
	t.Parallel()
	log := started()
	log.AddArtifact(planVersion(1))
	log.AddArtifact(planVersion(2))
	read := decode(t, bytes.Replace(log.Encode(task.Mark{}, nil), []byte(`"version":1`), []byte(`"version":?`), 1))
	same(t, read.Task(), log.Task())
	same(t, eventsOf(read)[1].(*a2a.TaskArtifactUpdateEvent).Artifact.Parts, text(task.UnreadableReason))
}
