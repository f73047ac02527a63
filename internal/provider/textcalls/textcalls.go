// Package textcalls finds the tool calls that small models write as text, in place of the API's own
// field for them.
package textcalls

import (
	"context"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/provider"
)

// openers are the characters that a written call can start with.
const openers = "{<[`"

// Model wraps a model. Text from the first character that might start a call is held back until the
// reply is whole, so that callers never see a call as an answer.
type Model struct{ provider.Model }

// Stream implements provider.Model.
func (m Model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	if len(request.Tools) == 0 {
		return m.Model.Stream(ctx, request, onText)
	}
	shown, holding := 0, false
	reply, err := m.Model.Stream(ctx, request, func(delta string) error {
		if holding {
			return nil
		}
		if at := strings.IndexAny(delta, openers); at >= 0 {
			delta, holding = delta[:at], true
		}
		shown += len(delta)
		return onText(delta)
	})
	if err != nil {
		return nil, err
	}
	message := &reply.Message
	held := message.Text[shown:]
	if len(message.Calls) == 0 && !reply.Truncated {
		for _, call := range parse(held, request.Tools) {
			// Naming something that is no tool is an answer about it, not a call.
			if slices.ContainsFunc(request.Tools, func(tool provider.Tool) bool { return tool.Name == call.Name }) {
				call.ID = provider.NewCallID()
				message.Calls, message.Text, held = append(message.Calls, call), message.Text[:shown], ""
			}
		}
	}
	return reply, onText(held)
}
