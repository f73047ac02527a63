package turn

import (
	"maps"
	"math"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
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
	if usage := usageOf(log.Steps()); usage != nil {
		status.Metadata["usage"] = usage
	}
	if t.agent != nil && t.agent.Info().Revision != "" {
		status.Metadata["agent_revision"] = t.agent.Info().Revision
	}
	if e.State == a2a.TaskStateFailed {
		status.Interruption = t.interruption(log, e, started)
		status.Metadata["retryable"] = e.passing || status.Interruption == task.Unstarted
	}
	return status
}

// interruption decides what a retry of a failed turn's message does.
func (t *Turn) interruption(log *task.Log, e *ending, started bool) task.Interruption {
	switch {
	case e.inDoubt && started:
		return task.InDoubt
	case (e.inDoubt || e.passing) && !started:
		return task.Unstarted
	case e.passing && !t.agent.Info().Remote && !slices.ContainsFunc(log.Steps(), func(step task.Step) bool { return step.Run != nil }):
		return task.Harmless
	}
	return ""
}

// usageOf is nil for a task that called no model. It lists each model's share if there were several.
func usageOf(steps []task.Step) map[string]any {
	type share struct {
		model string
		content.Usage
	}
	shares := make([]share, 0, 2)
	for i := range steps {
		if used := steps[i].Usage; used != nil {
			at := slices.IndexFunc(shares, func(s share) bool { return s.model == used.Model })
			if at < 0 {
				at, shares = len(shares), append(shares, share{model: used.Model})
			}
			shares[at].Add(used.Usage)
		}
	}
	if len(shares) == 0 {
		return nil
	}
	total := usageFields(task.Spent(steps))
	if len(shares) == 1 {
		total["model"] = shares[0].model
		return total
	}
	models := make(map[string]any, len(shares))
	for _, s := range shares {
		models[s.model] = usageFields(s.Usage)
	}
	total["models"] = models
	return total
}

func usageFields(usage content.Usage) map[string]any {
	fields := map[string]any{"input_tokens": usage.Input, "cached_input_tokens": usage.CachedInput, "output_tokens": usage.Output}
	if usage.USD > 0 {
		fields["usd"] = math.Round(usage.USD*1e9) / 1e9 // without the noise of adding floats
	}
	return fields
}
