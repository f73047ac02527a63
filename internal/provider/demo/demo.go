// Package demo is a model that needs no service: it says the prompt back.
package demo

import (
	"context"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

// Model streams the last user message back unchanged. A token is a word.
type Model struct {
	// Delay is the pause between words.
	Delay time.Duration
}

// Stream implements provider.Model.
func (m Model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	prompt := lastPrompt(request.Messages)
	var words int64
	for rest := prompt; rest != ""; words++ {
		if m.Delay > 0 && words > 0 {
			select {
			case <-time.After(m.Delay):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		end := wordEnd(rest)
		if err := onText(rest[:end]); err != nil {
			return nil, err
		}
		rest = rest[end:]
	}
	return &provider.Reply{
		Message: content.Message{Role: content.Assistant, Text: prompt},
		Usage:   content.Usage{Input: words, Output: words},
	}, nil
}

func lastPrompt(messages []content.Message) string {
	for i := range slices.Backward(messages) {
		if messages[i].Role == content.User {
			return messages[i].Text
		}
	}
	return ""
}

// wordEnd is the length of the first word with the white space on both sides of it.
func wordEnd(text string) int {
	i := 0
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	for i < len(text) && text[i] > ' ' {
		i++
	}
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return i
}
