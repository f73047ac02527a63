package turn

import (
	"cmp"
	"context"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// maxHistoryRead bounds the search for earlier text among tasks that hold mostly files or data.
const maxHistoryRead = 64 << 20

// Earlier implements agent.Turn.
func (t *Turn) Earlier(ctx context.Context, visit func(*task.Exchange) bool) error {
	if t.request.Unstored {
		for i := len(t.earlier) - 1; i >= 0 && visit(&t.earlier[i]); {
			i--
		}
		return nil
	}
	if t.request.Ordinal == 0 || t.request.ContextID == string(t.request.ID) { // a child that was given no history
		return nil
	}
	later := map[string]bool{t.request.Message.ID: true} // the message ids of the tasks after the one at hand
	page := t.scaleForReads()
	defer page.Drop()
	ctx = store.WithScale(ctx, page)
	for before, read := t.request.Ordinal, 0; before > 0 && read < maxHistoryRead; {
		page.Drop()
		records, err := retryWhileAway(ctx, func() ([]*store.Record, error) { return t.runner.options.Store.Earlier(ctx, t.request.Key, before) })
		if err != nil || len(records) == 0 {
			return cmp.Or(context.Cause(ctx), err)
		}
		for _, record := range records {
			newest := read == 0
			before, read = record.Ordinal, read+record.Size()
			exchange, err := task.ReadExchange(record.Stored(), record.Ordinal, newest)
			if err != nil {
				t.runner.options.Logger.WarnContext(ctx, "a task is left out of its conversation", "task", record.ID, "error", err)
				continue
			}
			if err := t.openDecisions(ctx, exchange.Steps); err != nil {
				return err
			}
			if !exchange.Unstarted && !later[exchange.MessageID] && !visit(exchange) {
				return nil
			}
			later[exchange.MessageID] = true
		}
	}
	return nil
}

// scaleForReads is the scale for what the turn reads and holds only for a moment.
func (t *Turn) scaleForReads() *share.Scale {
	return &share.Scale{Footprint: t.request.Memory, UnderWay: true, Refusal: task.ErrNoMemory}
}
