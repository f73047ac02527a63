package turn

import (
	"maps"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

func (t *Turn) newStatus(log *task.Log, state a2a.TaskState, message *a2a.Message, metadata map[string]any) *task.Status {
	at := now()
	if previous := *log.Status().Timestamp; at.Before(previous) { // replicas' clocks differ
		at = previous
	}
	if message != nil {
		own := *message
		own.TaskID, own.ContextID, own.Role = t.request.ID, t.request.ContextID, a2a.MessageRoleAgent
		if own.ID == "" {
			own.ID = a2a.NewMessageID()
		}
		message = &own
	}
	return &task.Status{TaskStatus: a2a.TaskStatus{State: state, Message: message, Timestamp: &at}, Metadata: metadata}
}

// lastStatus is the status that ends a turn. That of a finished task also sums it up in its metadata.
func (t *Turn) lastStatus(log *task.Log, e *ending, started bool) *task.Status {
	status := t.newStatus(log, e.State, e.Message, e.Metadata)
	if !e.State.Terminal() {
		return status
	}
	status.Metadata = make(map[string]any, len(e.Metadata)+2)
	if e.Truncated {
		status.Metadata["truncated"] = true
	}
	maps.Copy(status.Metadata, e.Metadata)
	if usage := task.UsageMetadata(log.Steps()); usage != nil {
		status.Metadata[task.UsageKey] = usage
	}
	if below := tasksTaken(task.Children(log.Steps())); below > 0 {
		status.Metadata[descendantsKey] = float64(below)
	}
	if t.agent != nil && t.agent.Info().Revision != "" {
		status.Metadata["agent_revision"] = t.agent.Info().Revision
	}
	if e.State == a2a.TaskStateFailed {
		status.Interruption = t.interruption(log, e, started)
		status.Metadata["retryable"] = e.transient || status.Interruption == task.Unstarted
	}
	return status
}

// interruption decides what a retry of a failed turn's message does.
func (t *Turn) interruption(log *task.Log, e *ending, started bool) task.Interruption {
	switch {
	case e.inDoubt && started:
		return task.InDoubt
	case (e.inDoubt || e.transient) && !started:
		return task.Unstarted
	case e.transient && !t.agent.Info().Remote && !slices.ContainsFunc(log.Steps(), func(step task.Step) bool { return step.Run != nil }):
		return task.Harmless
	}
	return ""
}
