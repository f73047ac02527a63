package peer

import (
	"context"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
)

const cancelTimeout = 5 * time.Second

// Cancel asks the peer to cancel its task, as a best effort and in bounded time. It works even if
// ctx has ended, which is the usual reason to call it.
func (e *Exchange) Cancel(ctx context.Context) {
	e.mu.Lock()
	id, sent := e.link.TaskID, e.sent
	if id == "" {
		e.owedCancel = ctx
	}
	e.mu.Unlock()
	if id == "" && sent == nil {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	if err := e.cancel(ctx, id, sent); err != nil {
		e.client.options.Logger.DebugContext(ctx, "could not cancel a peer's task", "task", e.request.ID, "error", e.explain(ctx, err))
	}
}

func (e *Exchange) cancel(ctx context.Context, id a2a.TaskID, sent *a2a.Message) error {
	endpoint, err := e.client.endpoint(ctx)
	if err != nil {
		return err
	}
	if id == "" {
		if id, err = e.findTask(ctx, endpoint, sent); id == "" {
			return err
		}
	}
	return endpoint.cancel(ctx, e.header(), id)
}

// findTask looks for the task that holds a message. A blocking send names its task only when
// it is over, which is too late to cancel it.
func (e *Exchange) findTask(ctx context.Context, endpoint *endpoint, sent *a2a.Message) (a2a.TaskID, error) {
	if endpoint.protocol == config.ProtocolLegacy {
		return "", nil
	}
	holdsSent := func(candidate *a2a.Task) bool {
		return slices.ContainsFunc(candidate.History, func(message *a2a.Message) bool { return message.ID == sent.ID })
	}
	// A cancel can overtake its message, so a task that is not listed yet may still appear.
	for pauses := newPauses(); ; {
		tasks, err := endpoint.list(ctx, e.header(), sent.ContextID)
		if err != nil {
			return "", err
		}
		if found := slices.IndexFunc(tasks, holdsSent); found >= 0 {
			return tasks[found].ID, nil
		}
		if err := pause(ctx, pauses); err != nil {
			return "", err
		}
	}
}
