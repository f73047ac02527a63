package wire

import "github.com/a2aproject/a2a-go/v2/a2a"

// Event reads the result of a send or one frame of a stream: in 1.0 a wrapper with one member,
// and in 0.3 a bare object with a kind. On failure it returns nil.
func (r *Reader) Event() a2a.Event {
	var event a2a.Event
	found := 0
	read := func(from *Reader, kind string) {
		switch kind {
		case "task":
			event = from.Task()
		case "message":
			event = from.Message()
		case "statusUpdate", "status_update", "status-update":
			event = from.StatusUpdate()
		case "artifactUpdate", "artifact_update", "artifact-update":
			event = from.ArtifactUpdate()
		default:
			from.Skip()
			return
		}
		found++
	}
	if r.dialect == V1 {
		r.Object(func(key []byte) { read(r, string(key)) })
	} else if raw := r.Raw(); r.err == nil {
		bare := NewReader(V03, raw)
		read(bare, kindOf(raw))
		r.err = bare.err
	}
	if found != 1 {
		r.Failf("expected exactly one task, message, status update or artifact update")
	}
	if r.err != nil {
		return nil
	}
	return event
}

func kindOf(object []byte) (kind string) {
	r := NewReader(V03, object)
	r.Object(func(key []byte) {
		if string(key) == "kind" {
			kind = r.Str()
		} else {
			r.Skip()
		}
	})
	return kind
}

// Task reads a bare task.
func (r *Reader) Task() *a2a.Task {
	t := &a2a.Task{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "id":
			t.ID = a2a.TaskID(r.Str())
		case "contextId", "context_id":
			t.ContextID = r.Str()
		case "status":
			t.Status = r.status()
		case "artifacts":
			r.Array(func() { t.Artifacts = append(t.Artifacts, r.Artifact()) })
		case "history":
			r.Array(func() { t.History = append(t.History, r.Message()) })
		case "metadata":
			t.Metadata = r.Map()
		default:
			r.Skip()
		}
	})
	return t
}

func (r *Reader) status() (status a2a.TaskStatus) {
	r.Object(func(key []byte) {
		switch string(key) {
		case "state":
			status.State = a2a.TaskState(r.enum(states))
		case "message":
			status.Message = r.Message()
		case "timestamp":
			status.Timestamp = r.time()
		default:
			r.Skip()
		}
	})
	return status
}

// StatusUpdate reads a bare status update.
func (r *Reader) StatusUpdate() *a2a.TaskStatusUpdateEvent {
	update := &a2a.TaskStatusUpdateEvent{}
	r.Object(func(key []byte) {
		if string(key) == "status" {
			update.Status = r.status()
		} else {
			r.updateField(key, &update.TaskID, &update.ContextID, &update.Metadata)
		}
	})
	return update
}

// ArtifactUpdate reads a bare artifact update, which must hold an artifact.
func (r *Reader) ArtifactUpdate() *a2a.TaskArtifactUpdateEvent {
	update := &a2a.TaskArtifactUpdateEvent{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "artifact":
			update.Artifact = r.Artifact()
		case "append":
			update.Append = r.Bool()
		case "lastChunk", "last_chunk":
			update.LastChunk = r.Bool()
		default:
			r.updateField(key, &update.TaskID, &update.ContextID, &update.Metadata)
		}
	})
	if update.Artifact == nil {
		r.Failf("an artifact update must hold an artifact")
	}
	return update
}

func (r *Reader) updateField(key []byte, taskID *a2a.TaskID, contextID *string, metadata *map[string]any) {
	switch string(key) {
	case "taskId", "task_id":
		*taskID = a2a.TaskID(r.Str())
	case "contextId", "context_id":
		*contextID = r.Str()
	case "metadata":
		*metadata = r.Map()
	default:
		r.Skip()
	}
}
