package llm

import (
	"context"
	"fmt"
	"strings"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
)

// Some APIs refuse an empty message, and some need the roles to alternate.
const (
	unfinishedNote  = "[This request did not finish, and no answer was given.]"
	emptyAnswerNote = "[The answer was empty.]"
)

func (a *modelAgent) windowBytes() int { return a.cfg.LLM.Window() * agent.BytesPerToken }

// transcript returns as many of the newest earlier exchanges as fit, the prompt, and the task's
// own steps. The conversation is read once, and trimmed further as the steps grow.
func (r *run) transcript(ctx context.Context) ([]content.Message, error) {
	room := r.windowBytes() - len(r.input.System) - r.tools.size - len(r.prompt) - r.stepsSize
	if !r.haveEarlier && room > 0 {
		var err error
		if r.earlier, err = r.turn.Conversation(ctx, room); err != nil {
			return nil, err
		}
		r.haveEarlier = true
	}
	oldest := len(r.earlier)
	for ; oldest > 0; oldest-- {
		exchange := &r.earlier[oldest-1]
		if room -= len(exchange.Prompt) + len(answerOf(exchange)); room < 0 {
			break
		}
	}

	messages := make([]content.Message, 0, 2*(len(r.earlier)-oldest)+1+len(r.steps))
	for _, exchange := range r.earlier[oldest:] {
		if exchange.Prompt != "" { // another agent may have taken a message with no text
			messages = append(messages,
				content.Message{Role: content.User, Text: exchange.Prompt},
				content.Message{Role: content.Assistant, Text: answerOf(&exchange)})
		}
	}
	messages = append(messages, content.Message{Role: content.User, Text: r.prompt})
	return append(messages, r.steps...), nil
}

func answerOf(exchange *agent.Exchange) string {
	switch {
	case exchange.Unfinished:
		return unfinishedNote
	case exchange.Answer == "":
		return emptyAnswerNote
	}
	return exchange.Answer
}

// fitResult cuts a tool's result to half of the context window. A whole one could make the model
// refuse the request, after the tool has had its effect.
func (a *modelAgent) fitResult(text string) string {
	limit := a.windowBytes() / 2
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[Cut here to fit the context window. The whole result has %d bytes.]", strings.ToValidUTF8(text[:limit], ""), len(text))
}
