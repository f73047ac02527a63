package gateway

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/wire"
)

// Get returns a task.
func (g *Gateway) Get(ctx context.Context, call *Call, request *a2a.GetTaskRequest) (*a2a.Task, error) {
	if err := checkHistoryLength(request.HistoryLength); err != nil {
		return nil, err
	}
	key, err := call.key(request.Tenant, request.ID)
	if err != nil {
		return nil, err
	}
	found, err := g.Runner.Task(ctx, key)
	if err != nil {
		return nil, explain(err, key.ID)
	}
	return trimHistory(found, request.HistoryLength), nil
}

// Cancel cancels a task and returns it. A repeat returns it again.
func (g *Gateway) Cancel(ctx context.Context, call *Call, tenant string, id a2a.TaskID) (*a2a.Task, error) {
	key, err := call.key(tenant, id)
	if err != nil {
		return nil, err
	}
	ended, err := g.Runner.Cancel(ctx, key, call.safeHeader())
	if err != nil {
		return nil, explain(err, id)
	}
	if ended.Status.State != a2a.TaskStateCanceled {
		return nil, wire.Errorf(a2a.ErrTaskNotCancelable, "task cannot be canceled: %s has already finished", id)
	}
	return ended, nil
}

func trimHistory(t *a2a.Task, length *int) *a2a.Task {
	if length != nil && *length < len(t.History) {
		t.History = t.History[len(t.History)-*length:]
	}
	return t
}
