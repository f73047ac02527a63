package turn

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// maxHistoryRead bounds the search for earlier text among tasks that hold mostly files or data.
const maxHistoryRead = 64 << 20

// Conversation implements agent.Turn.
func (t *Turn) Conversation(ctx context.Context, maxBytes int) ([]agent.Exchange, error) {
	var kept []agent.Exchange
	keep := func(exchange agent.Exchange) bool {
		if maxBytes -= len(exchange.Prompt) + len(exchange.Answer); maxBytes < 0 {
			return false
		}
		kept = append(kept, exchange)
		return true
	}
	for _, exchange := range slices.Backward(t.earlier) {
		if !keep(exchange) {
			break
		}
	}
	if err := t.eachStoredExchange(ctx, keep); err != nil {
		return nil, err
	}
	slices.Reverse(kept)
	return kept, nil
}

// eachStoredExchange visits the conversation's earlier tasks, newest first, while visit returns true.
func (t *Turn) eachStoredExchange(ctx context.Context, visit func(agent.Exchange) bool) error {
	for before, read := t.ordinal, 0; before > 0 && read < maxHistoryRead; {
		records, err := t.runner.options.Store.Earlier(ctx, t.request.Key, before)
		if errors.Is(err, store.ErrUnavailable) {
			if !pause(ctx, retryPause) {
				return context.Cause(ctx)
			}
			continue
		}
		if err != nil || len(records) == 0 {
			return err
		}
		for _, record := range records {
			log, err := task.DecodeText(record.ID, record.Chunks)
			if err != nil {
				return err
			}
			// No model saw an unstarted prompt, and its retry may be in the conversation too.
			if log.Interruption() != task.Unstarted && !visit(exchangeOf(log.Task())) {
				return nil
			}
			before, read = record.Ordinal, read+record.Size()
		}
	}
	return nil
}

func exchangeOf(t *a2a.Task) agent.Exchange {
	prompts := make([]string, 0, 2)
	for _, message := range t.History {
		prompts = append(prompts, task.MessageText(message))
	}
	exchange := agent.Exchange{Prompt: strings.Join(prompts, "\n"), Unfinished: t.Status.State != a2a.TaskStateCompleted}
	if !exchange.Unfinished {
		exchange.Answer = task.Answer(t)
	}
	return exchange
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
