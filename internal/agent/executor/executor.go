// Package executor runs an AgentExecutor of the official Go SDK as an agent.
package executor

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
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

func (a *adapter) Run(ctx context.Context, turn agent.Turn) (outcome task.Outcome, err error) {
	if turn.Request().Recovered { // an executor leaves no steps to tell what it had done
		return outcome, &content.Failure{Reason: "The turn was interrupted: its replica stopped.", Kind: content.Interrupted}
	}
	ctx, execution := describe(ctx, turn)
	execution.StoredTask = parkedTask(turn)

	// As on the SDK's server, Cancel runs beside Execute, which may be waiting for it.
	passOnCancel := func() {
		defer func() { _ = recover() }() // the task is canceled already, and a panic here would end the process
		if wasCanceled(ctx) {
			a.Cancel(context.WithoutCancel(ctx), turn)
		}
	}
	stop := context.AfterFunc(ctx, passOnCancel)
	var last a2a.Event
	defer func() {
		if stop() { // Execute can see ctx end and return before AfterFunc hears of it
			passOnCancel()
		}
		if cleaner, ok := a.executor.(a2asrv.AgentExecutionCleaner); ok {
			result, err := resultOf(ctx, turn, last, outcome, err)
			cleaner.Cleanup(context.WithoutCancel(ctx), execution, result, err)
		}
	}()

	for event, err := range a.executor.Execute(ctx, execution) {
		if err != nil {
			return outcome, err
		}
		last = event
		outcome, err = apply(turn, event)
		if err != nil || outcome.State != "" {
			return outcome, err
		}
	}
	return outcome, &content.Failure{Reason: "The agent stopped without finishing the task."}
}

// Cancel implements agent.Canceler. The task has ended by now, so what the executor yields changes nothing.
func (a *adapter) Cancel(ctx context.Context, turn agent.Turn) {
	ctx, execution := describe(ctx, turn)
	execution.Message, execution.StoredTask = nil, taskBeforeCancel(turn)
	var err error
	if cleaner, ok := a.executor.(a2asrv.AgentExecutionCleaner); ok {
		defer func() {
			cleaner.Cleanup(ctx, execution, taskWith(turn, a2a.TaskStatus{State: a2a.TaskStateCanceled}), err)
		}()
	}
	for _, err = range a.executor.Cancel(ctx, execution) {
		if err != nil {
			return
		}
	}
}

func wasCanceled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), task.ErrCanceled) }

// apply passes an event on. The outcome has a state if the event ends the turn.
func apply(turn agent.Turn, event a2a.Event) (task.Outcome, error) {
	switch event := event.(type) {
	case *a2a.Message:
		answer := &a2a.Artifact{ID: task.FinalID, Name: task.FinalName, Parts: event.Parts, Metadata: event.Metadata, Extensions: event.Extensions}
		return task.Outcome{State: a2a.TaskStateCompleted}, turn.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: answer, LastChunk: true})
	case *a2a.Task:
		for _, artifact := range event.Artifacts {
			if err := turn.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: artifact}); err != nil {
				return task.Outcome{}, err
			}
		}
		return applyStatus(turn, event.Status, event.Metadata)
	case *a2a.TaskStatusUpdateEvent:
		return applyStatus(turn, event.Status, event.Metadata)
	case *a2a.TaskArtifactUpdateEvent:
		return task.Outcome{}, turn.Artifact(event)
	default:
		return task.Outcome{}, errors.New("the executor yielded no event")
	}
}

func applyStatus(turn agent.Turn, status a2a.TaskStatus, metadata map[string]any) (task.Outcome, error) {
	outcome := task.Outcome{State: status.State, Message: status.Message, Metadata: metadata}
	switch {
	case status.State.Terminal() || task.Parked(status.State):
		return outcome, nil
	case status.Message == nil && len(metadata) == 0: // the task has been working since it was admitted
		return task.Outcome{}, nil
	default:
		return task.Outcome{}, turn.Progress(status.Message, metadata)
	}
}
