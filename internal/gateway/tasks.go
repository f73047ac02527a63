package gateway

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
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
	if live := g.Runner.Hub.JoinLive(key); live != nil { // it has text that is not stored yet
		defer live.Close()
		found := live.Task()
		return call.present(found, request.HistoryLength), g.Weigh(call, task.Weight(found))
	}
	record, err := g.Store.Read(g.weighing(ctx, call), key)
	if err != nil {
		return nil, explain(err, key.ID)
	}
	found, _, err := g.view(call, record, task.ViewOptions{})
	return call.present(found, request.HistoryLength), err
}

// view decodes a stored task, which the call then holds until its reply has been read. The store has
// weighed its bytes.
func (g *Gateway) view(call *Call, record *store.Record, options task.ViewOptions) (_ *a2a.Task, weight int, _ error) {
	options.ForJSON = call.RepliesInJSON
	found, damage := task.View(record.Stored(), options)
	if damage != nil {
		g.Logger.Warn("a stored task is unreadable", "task", record.ID, "error", damage)
	}
	weight = max(task.Weight(found), record.Size())
	return found, weight, g.Weigh(call, weight-record.Size())
}

// Cancel cancels a task and returns it. A repeat returns it again.
func (g *Gateway) Cancel(ctx context.Context, call *Call, tenant string, id a2a.TaskID) (*a2a.Task, error) {
	key, err := call.key(tenant, id)
	if err != nil {
		return nil, err
	}
	ended, err := g.Runner.Cancel(ctx, key, call.safeHeader(), g.footprintOf(call))
	if err != nil {
		return nil, explain(err, id)
	}
	if ended.Status.State != a2a.TaskStateCanceled {
		return nil, wire.Errorf(a2a.ErrTaskNotCancelable, "task cannot be canceled: %s has already finished", id)
	}
	return call.present(ended, nil), g.Weigh(call, task.Weight(ended))
}

func trimHistory(t *a2a.Task, length *int) *a2a.Task {
	if length != nil && *length < len(t.History) {
		t.History = t.History[len(t.History)-*length:]
	}
	return t
}
