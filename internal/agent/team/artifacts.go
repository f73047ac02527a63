package team

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// reportID is the artifact of a worker's task.
const reportID a2a.ArtifactID = "report"

// shownBytes bounds each text of the plan artifact, since the log keeps every version of it.
const shownBytes = 200

// shownPlan is the data of the plan artifact.
type shownPlan struct {
	Goal      string      `json:"goal"`
	Iteration int         `json:"iteration"`
	Tasks     []shownTask `json:"tasks"`
}

type shownTask struct {
	ID          int        `json:"id"`
	Worker      string     `json:"worker"`
	Description string     `json:"description"`
	DependsOn   []int      `json:"depends_on"`
	State       state      `json:"state"`
	TaskID      a2a.TaskID `json:"task_id"`
}

func (p *planProgress) shown() shownPlan {
	shown := shownPlan{Goal: cut(p.goal, shownBytes), Iteration: p.number}
	for id, planned := range p.tasks {
		entry := shownTask{
			ID: id, Worker: planned.worker.Name, Description: cut(planned.text, shownBytes),
			DependsOn: append([]int{}, planned.dependsOn...), State: p.states[id],
		}
		if child := p.children[id]; child != nil && hasTask(child) {
			entry.TaskID = child.ID
		}
		shown.Tasks = append(shown.Tasks, entry)
	}
	return shown
}

func hasTask(child *task.Child) bool { return child.End == nil || child.End.Reason != task.NoTask }

// showPlan replaces the plan artifact if it has changed.
func showPlan(parent tools.Parent, now shownPlan) error {
	update := dataArtifact(task.PlanID, "Plan", now)
	if reflect.DeepEqual(dataOf(parent.Task(), task.PlanID), update.Artifact.Parts[0].Data()) {
		return nil
	}
	return parent.Artifact(update)
}

// closePlan shows a plan whose request has ended in the middle of it.
func closePlan(t *a2a.Task, children []task.Child) *a2a.TaskArtifactUpdateEvent {
	var shown shownPlan
	if !readData(t, task.PlanID, &shown) {
		return nil
	}
	ends := map[a2a.TaskID]a2a.TaskState{}
	for _, child := range children {
		ends[child.ID] = child.End.State
	}
	for i := range shown.Tasks {
		switch entry := &shown.Tasks[i]; {
		case entry.State != pending && entry.State != working:
		case ends[entry.TaskID] == a2a.TaskStateCompleted:
			entry.State = completed
		case ends[entry.TaskID] == a2a.TaskStateFailed:
			entry.State = failed
		default:
			entry.State = canceled
		}
	}
	return dataArtifact(task.PlanID, "Plan", shown)
}

func dataArtifact(id a2a.ArtifactID, name string, value any) *a2a.TaskArtifactUpdateEvent {
	var data map[string]any
	convert(value, &data)
	return &a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{
		ID: id, Name: name, Parts: a2a.ContentParts{a2a.NewDataPart(data)}, Metadata: map[string]any{"type": string(id)},
	}}
}

// readData decodes an artifact's data part, and reports whether there is one.
func readData(t *a2a.Task, id a2a.ArtifactID, into any) bool {
	data := dataOf(t, id)
	return data != nil && convert(data, into)
}

func dataOf(t *a2a.Task, id a2a.ArtifactID) any {
	at := slices.IndexFunc(t.Artifacts, func(artifact *a2a.Artifact) bool { return artifact.ID == id })
	if at < 0 || len(t.Artifacts[at].Parts) == 0 {
		return nil
	}
	return t.Artifacts[at].Parts[0].Data()
}

// convert copies a value to another type with the same JSON form.
func convert(value, into any) bool {
	encoded, err := json.Marshal(value)
	return err == nil && json.Unmarshal(encoded, into) == nil
}

// cut keeps a text's first maxBytes, and marks that there was more.
func cut(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "…"
}

// oneLine is cut for a text that goes in a list.
func oneLine(text string, maxBytes int) string {
	return strings.Join(strings.Fields(cut(text, maxBytes)), " ")
}
