package peer

import (
	"cmp"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// absorb passes one of the peer's events to the sink, or makes it the outcome.
func (d *Dispatch) absorb(event a2a.Event) error {
	switch event := event.(type) {
	case *a2a.Message:
		if len(event.Parts) == 0 {
			return malformed("a message has no parts")
		}
		d.noteContext(event.ContextID)
		d.outcome, d.heard.message = task.Outcome{State: a2a.TaskStateCompleted}, spoken(event)
		return nil
	case *a2a.Task:
		return d.absorbSnapshot(event)
	case *a2a.TaskStatusUpdateEvent:
		if err := d.learn(event.TaskInfo(), event.Status.State); err != nil {
			return err
		}
		return d.absorbStatus(event.Status, event.Metadata, nil)
	case *a2a.TaskArtifactUpdateEvent:
		if err := d.learn(event.TaskInfo(), a2a.TaskStateWorking); err != nil {
			return err
		}
		if event.Artifact != nil && !d.sift(event.Artifact) {
			return nil
		}
		return d.emit(event)
	default:
		return malformed("a reply is empty")
	}
}

// learn notes which task the peer is working on.
func (d *Dispatch) learn(info a2a.TaskInfo, state a2a.TaskState) error {
	d.noteContext(info.ContextID)
	switch {
	case state == a2a.TaskStateUnspecified:
		return malformed("a task has no known state")
	case d.linked:
		return nil
	case state.Terminal(): // the task had ended before we saw it, and its messages may refer to it
		d.mu.Lock()
		d.link.TaskID = cmp.Or(d.link.TaskID, info.TaskID)
		d.mu.Unlock()
		return nil
	case info.TaskID == "":
		return malformed("a task has no id")
	}
	d.mu.Lock()
	d.link, d.linked = Link{TaskID: info.TaskID, ContextID: d.contextID}, true
	owed := d.owedCancel
	d.mu.Unlock()
	if owed != nil {
		go d.Cancel(owed)
	}
	return d.sink.Linked(d.link)
}

// sift takes the thoughts out of one of the peer's artifacts and notes what is left. It reports false if there
// were only thoughts.
func (d *Dispatch) sift(artifact *a2a.Artifact) bool {
	before := len(artifact.Parts)
	artifact.Parts = without(artifact.Parts, isThought)
	d.heard.artifacts = max(d.heard.artifacts, substanceIn(artifact))
	return len(artifact.Parts) > 0 || before == 0
}

func (d *Dispatch) emit(update *a2a.TaskArtifactUpdateEvent) error {
	if update.Artifact == nil || update.Artifact.ID == "" {
		return malformed("an artifact has no id")
	}
	d.produced = true
	d.changes++
	return d.sink.Artifact(update)
}

// absorbSnapshot emits only what the sink does not hold yet.
func (d *Dispatch) absorbSnapshot(snapshot *a2a.Task) error {
	if err := d.learn(snapshot.TaskInfo(), snapshot.Status.State); err != nil {
		return err
	}
	snapshot.Artifacts = slices.DeleteFunc(snapshot.Artifacts, func(artifact *a2a.Artifact) bool { return !d.sift(artifact) })
	if state := snapshot.Status.State; state.Terminal() || task.Parked(state) {
		d.heard.history = snapshot.History
	}
	held := d.held()
	for _, update := range changes(held.Artifacts, snapshot.Artifacts) {
		update.LastChunk = snapshot.Status.State.Terminal() && update.Artifact.ID != task.ResponseID
		if err := d.emit(update); err != nil {
			return err
		}
	}
	return d.absorbStatus(snapshot.Status, snapshot.Metadata, held)
}

func (d *Dispatch) held() *a2a.Task {
	if !d.produced {
		return &a2a.Task{}
	}
	return d.sink.Task()
}

// absorbStatus takes a status. For a snapshot's, before is what the sink held until now.
func (d *Dispatch) absorbStatus(status a2a.TaskStatus, metadata map[string]any, before *a2a.Task) error {
	delete(metadata, task.AgentKey) // a gateway behind us names its own agent there
	message, ends := status.Message, status.State.Terminal() || task.Parked(status.State)
	if message != nil && message.Role == a2a.MessageRoleUser && !ends {
		message = nil // ADK for Python opens with the request
	}
	if message != nil {
		message.TaskID, message.ContextID = "", ""
		message.ReferenceTasks = MapReferences(message.ReferenceTasks, d.link.TaskID, d.request.ID)
		message.Parts = without(message.Parts, isThought)
		if len(message.Parts) == 0 {
			message = nil
		}
	}
	if ends {
		d.settle(task.Outcome{State: status.State, Message: message, Metadata: metadata})
		return nil
	}
	if message == nil && len(metadata) == 0 || before != nil && shows(before, message, metadata) {
		return nil
	}
	d.produced = true
	d.changes++
	return d.sink.Progress(message, metadata)
}

// settle keeps what an earlier report of the same end had, if this one lacks it.
func (d *Dispatch) settle(outcome task.Outcome) {
	if outcome.State == d.outcome.State {
		outcome.Message = cmp.Or(outcome.Message, d.outcome.Message)
		if len(outcome.Metadata) == 0 {
			outcome.Metadata = d.outcome.Metadata
		}
	}
	d.outcome = outcome
}

func (d *Dispatch) redact(outcome task.Outcome) {
	redact := d.client.redactor(d.header())
	for _, part := range outcome.Message.Parts {
		if text, ok := part.Content.(a2a.Text); ok {
			part.Content = a2a.Text(redact.Replace(string(text)))
		}
	}
	for key, value := range outcome.Metadata {
		if text, ok := value.(string); ok {
			outcome.Metadata[key] = redact.Replace(text)
		}
	}
}

func isParkedTask(event a2a.Event) bool {
	snapshot, ok := event.(*a2a.Task)
	return ok && task.Parked(snapshot.Status.State)
}
