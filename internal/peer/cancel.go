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
func (d *Dispatch) Cancel(ctx context.Context) {
	d.mu.Lock()
	id, sent := d.link.TaskID, d.sent
	if id == "" {
		d.owedCancel = ctx
	}
	d.mu.Unlock()
	if id == "" && sent == nil {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	if err := d.cancel(ctx, id, sent); err != nil {
		d.client.options.Logger.DebugContext(ctx, "could not cancel a peer's task", "task", d.request.ID, "error", d.explain(ctx, err))
	}
}

func (d *Dispatch) cancel(ctx context.Context, id a2a.TaskID, sent *a2a.Message) error {
	endpoint, err := d.client.endpoint(ctx)
	if err != nil {
		return err
	}
	if id == "" {
		id, err = d.findTask(ctx, endpoint, sent)
		if id == "" {
			return err
		}
	}
	return endpoint.cancel(ctx, d.header(), id)
}

// findTask looks for the task that holds a message. A blocking send names its task only when
// it is over, which is too late to cancel it.
func (d *Dispatch) findTask(ctx context.Context, endpoint *endpoint, sent *a2a.Message) (a2a.TaskID, error) {
	if endpoint.protocol == config.ProtocolLegacy {
		return "", nil
	}
	holdsSent := func(candidate *a2a.Task) bool {
		return slices.ContainsFunc(candidate.History, func(message *a2a.Message) bool { return message.ID == sent.ID })
	}
	// A cancel can overtake its message, so a task that is not listed yet may still appear.
	for pauses := newPauses(); ; {
		tasks, err := endpoint.list(ctx, d.header(), sent.ContextID)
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
