package llm

import (
	"context"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/provider"
)

const (
	// bytesPerToken is a rough figure for English, which spares us a tokenizer per model.
	bytesPerToken = 4

	// Some APIs refuse an empty message, and some need the roles to alternate.
	unfinishedNote  = "[This request did not finish, and no answer was given.]"
	emptyAnswerNote = "[The answer was empty.]"
)

// opening returns the newest earlier exchanges that fit in room bytes, followed by the prompt.
func opening(ctx context.Context, turn agent.Turn, prompt string, room int) ([]provider.Message, error) {
	var earlier []agent.Exchange
	if room > 0 {
		var err error
		if earlier, err = turn.Conversation(ctx, room); err != nil {
			return nil, err
		}
	}
	messages := make([]provider.Message, 0, 2*len(earlier)+1)
	for _, exchange := range earlier {
		if exchange.Prompt == "" { // another agent took a message that had no text
			continue
		}
		answer := exchange.Answer
		if exchange.Unfinished {
			answer = unfinishedNote
		} else if answer == "" {
			answer = emptyAnswerNote
		}
		messages = append(messages,
			provider.Message{Role: provider.User, Text: exchange.Prompt},
			provider.Message{Role: provider.Assistant, Text: answer})
	}
	return append(messages, provider.Message{Role: provider.User, Text: prompt}), nil
}
