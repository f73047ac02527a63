// Package executor runs an AgentExecutor of the official Go SDK as an agent.
package executor

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/task"
)

type adapter struct {
	info     *agent.Info
	executor a2asrv.AgentExecutor
}

// New adapts an executor.
func New(info *agent.Info, executor a2asrv.AgentExecutor) agent.Agent {
	return &adapter{info: info, executor: executor}
}

func (a *adapter) Info() *agent.Info { return a.info }

func (a *adapter) Run(ctx context.Context, turn agent.Turn) (outcome agent.Outcome, err error) {
	if turn.Request().Recovered { // an executor leaves no checkpoints to tell what it had done
		return outcome, &agent.Failure{Reason: "The turn was interrupted: its replica stopped.", Interrupted: true}
	}
	ctx, execution := describe(ctx, turn)
	if cleaner, ok := a.executor.(a2asrv.AgentExecutionCleaner); ok {
		defer func() {
			result := turn.Task()
			result.Status.State, result.Status.Message = outcome.State, outcome.Message
			cleaner.Cleanup(context.WithoutCancel(ctx), execution, result, err)
		}()
	}
	// As on the SDK's server, Cancel runs beside Execute, which may be waiting for it.
	stop := context.AfterFunc(ctx, func() {
		defer func() { _ = recover() }() // the task is canceled already, and a panic here would end the process
		if errors.Is(context.Cause(ctx), agent.ErrCanceled) {
			a.Cancel(context.WithoutCancel(ctx), turn)
		}
	})
	defer stop()

	for event, err := range a.executor.Execute(ctx, execution) {
		if err != nil {
			return outcome, err
		}
		if outcome, err = apply(turn, event); err != nil || outcome.State != "" {
			return outcome, err
		}
	}
	return outcome, &agent.Failure{Reason: "The agent stopped without finishing the task."}
}

// Cancel implements agent.Canceler.
func (a *adapter) Cancel(ctx context.Context, turn agent.Turn) {
	ctx, execution := describe(ctx, turn)
	execution.Message, execution.StoredTask = nil, turn.Task()
	for _, err := range a.executor.Cancel(ctx, execution) {
		if err != nil {
			return
		}
	}
}

func describe(ctx context.Context, turn agent.Turn) (context.Context, *a2asrv.ExecutorContext) {
	request := turn.Request()
	ctx, call := a2asrv.NewCallContext(ctx, a2asrv.NewServiceParams(request.Header))
	if request.User != "" {
		call.User = a2asrv.NewAuthenticatedUser(request.User, nil)
	}
	execution := &a2asrv.ExecutorContext{
		Message: request.Message, TaskID: request.ID, ContextID: request.ContextID, Metadata: request.Metadata,
		User: call.User, ServiceParams: call.ServiceParams(), Tenant: request.Tenant,
	}
	if request.FollowUp {
		// Executors expect to find the status that they parked the task in.
		execution.StoredTask = turn.Task()
		if checkpoints, before := turn.Checkpoints(); before > 0 {
			_ = json.Unmarshal(checkpoints[before-1], &execution.StoredTask.Status) // applyStatus wrote it
		}
	}
	return ctx, execution
}

// apply passes an event on. The outcome has a state if the event ends the turn.
func apply(turn agent.Turn, event a2a.Event) (agent.Outcome, error) {
	switch event := event.(type) {
	case *a2a.Message:
		answer := &a2a.Artifact{ID: task.FinalID, Name: task.FinalName, Parts: event.Parts, Metadata: event.Metadata}
		return agent.Outcome{State: a2a.TaskStateCompleted}, turn.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: answer, LastChunk: true})
	case *a2a.Task:
		for _, artifact := range event.Artifacts {
			if err := turn.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: artifact}); err != nil {
				return agent.Outcome{}, err
			}
		}
		return applyStatus(turn, event.Status, event.Metadata)
	case *a2a.TaskStatusUpdateEvent:
		return applyStatus(turn, event.Status, event.Metadata)
	case *a2a.TaskArtifactUpdateEvent:
		return agent.Outcome{}, turn.Artifact(event)
	default:
		return agent.Outcome{}, errors.New("the executor yielded no event")
	}
}

func applyStatus(turn agent.Turn, status a2a.TaskStatus, metadata map[string]any) (agent.Outcome, error) {
	outcome := agent.Outcome{State: status.State, Message: status.Message, Metadata: metadata}
	switch {
	case status.State.Terminal():
		return outcome, nil
	case task.Parked(status.State):
		checkpoint, err := json.Marshal(status)
		if err != nil {
			return outcome, err
		}
		return outcome, turn.Record(checkpoint)
	case status.Message == nil && len(metadata) == 0: // the task has been working since it was admitted
		return agent.Outcome{}, nil
	default:
		return agent.Outcome{}, turn.Progress(status.Message, metadata)
	}
}
