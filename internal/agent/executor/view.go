package executor

import (
	"cmp"
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/task"
)

var errPanicked = errors.New("the executor panicked")

func describe(ctx context.Context, turn agent.Turn) (context.Context, *a2asrv.ExecutorContext) {
	request := turn.Request()
	ctx, call := a2asrv.NewCallContext(ctx, a2asrv.NewServiceParams(request.Header))
	if request.User != "" {
		call.User = a2asrv.NewAuthenticatedUser(request.User, nil)
	}
	return ctx, &a2asrv.ExecutorContext{
		Message: request.Message, TaskID: request.ID, ContextID: request.ContextID, Metadata: request.Metadata,
		User: call.User, ServiceParams: call.ServiceParams(), Tenant: request.Tenant,
	}
}

// parkedTask is what the SDK's server gives a follow-up: the task in the status that it was parked in,
// with each earlier question in the history, after its answer. It is nil for a first message.
func parkedTask(turn agent.Turn) *a2a.Task {
	questions := turn.Questions()
	asked := len(questions)
	if asked == 0 {
		return nil
	}
	stored := taskWith(turn, questions[asked-1])
	prompts := stored.History
	stored.History = nil
	for i, prompt := range prompts {
		stored.History = append(stored.History, prompt)
		if i > 0 && i < asked {
			if question := questions[i-1].Message; question != nil {
				stored.History = append(stored.History, question)
			}
		}
	}
	return stored
}

// taskBeforeCancel hides the ending, since an executor may take a finished task as nothing to cancel.
func taskBeforeCancel(turn agent.Turn) *a2a.Task {
	if questions := turn.Questions(); len(questions) > turn.Request().Turn {
		return taskWith(turn, questions[len(questions)-1])
	}
	return taskWith(turn, a2a.TaskStatus{State: a2a.TaskStateWorking})
}

// resultOf is what Cleanup is told: either a result or an error.
func resultOf(ctx context.Context, turn agent.Turn, last a2a.Event, outcome task.Outcome, err error) (a2a.SendMessageResult, error) {
	if wasCanceled(ctx) {
		return taskWith(turn, a2a.TaskStatus{State: a2a.TaskStateCanceled}), nil
	}
	if err != nil || outcome.State == "" {
		return nil, cmp.Or(err, errPanicked)
	}
	if message, ok := last.(*a2a.Message); ok {
		return message, nil
	}
	return taskWith(turn, a2a.TaskStatus{State: outcome.State, Message: outcome.Message}), nil
}

func taskWith(turn agent.Turn, status a2a.TaskStatus) *a2a.Task {
	stored := turn.Task()
	stored.Status = status
	return stored
}
