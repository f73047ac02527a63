package knowledge

import (
	"context"
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// bytesPerToken is for a provider that reports no count.
const bytesPerToken = 4

// tally counts the tokens that a piece of work has embedded for one purpose.
type tally struct {
	tokens    atomic.Int64
	estimated atomic.Bool
}

// withTally counts under the purpose alone, so that a search which finishes the indexing is not charged for that.
func withTally(ctx context.Context, use purpose) (context.Context, *tally) {
	counted := &tally{}
	return context.WithValue(ctx, use, counted), counted
}

func countTokens(ctx context.Context, texts []string, use purpose, reported int64) {
	counted, _ := ctx.Value(use).(*tally)
	switch {
	case counted == nil:
	case reported > 0:
		counted.tokens.Add(reported)
	default:
		counted.estimated.Store(true)
		for _, text := range texts {
			counted.tokens.Add(int64(1 + len(text)/bytesPerToken))
		}
	}
}

// usage is nil if nothing was embedded.
func (s *Store) usage(counted *tally) *task.ModelUsage {
	used := content.Usage{Input: counted.tokens.Load()}
	if used.Input == 0 {
		return nil
	}
	if price := s.cfg.Embedder.Price; price != nil {
		used = price.Apply(used)
	}
	return &task.ModelUsage{Model: s.cfg.Embedder.Model, Usage: used, Estimated: counted.estimated.Load()}
}

// charging has each result of the tool say what its query cost to embed.
func (s *Store) charging(tool *tools.Tool) *tools.Tool {
	call := tool.Call
	tool.Call = func(ctx context.Context, invocation tools.Invocation) tools.Result {
		ctx, counted := withTally(ctx, forQuery)
		result := call(ctx, invocation)
		result.Usage = s.usage(counted)
		return result
	}
	return tool
}
