// Package demo is a model that needs no service: it says the prompt back, or calls the tool that the prompt names.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

// Model streams the last user message back unchanged. If that is "/NAME {arguments}" and NAME is one of the tools, it
// calls the tool and streams the result. A token is a word.
type Model struct {
	// Delay is the pause between words.
	Delay time.Duration
}

// Stream implements provider.Model.
func (m Model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	text, isResult := lastText(request.Messages)
	if call := commandIn(text, request.Tools); call != nil && !isResult {
		return &provider.Reply{Message: content.Message{Role: content.Assistant, Calls: []content.Call{*call}}}, nil
	}
	var words int64
	for rest := text; rest != ""; words++ {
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
		Message: content.Message{Role: content.Assistant, Text: text},
		Usage:   content.Usage{Input: words, Output: words},
	}, nil
}

// lastText is the newest prompt or tool result.
func lastText(messages []content.Message) (text string, isResult bool) {
	for i := range slices.Backward(messages) {
		switch message := &messages[i]; message.Role {
		case content.User:
			return message.Text, false
		case content.ToolResults:
			return message.Results[0].Text, true
		case content.Assistant:
		}
	}
	return "", false
}

// commandIn returns nil unless the prompt asks for one of the tools.
func commandIn(prompt string, tools []provider.Tool) *content.Call {
	command, isCommand := strings.CutPrefix(prompt, "/")
	if !isCommand {
		return nil
	}
	end := wordEnd(command)
	name, arguments := strings.TrimSpace(command[:end]), cmp.Or(command[end:], "{}")
	if !slices.ContainsFunc(tools, func(tool provider.Tool) bool { return tool.Name == name }) {
		return nil
	}
	call := &content.Call{ID: rand.Text(), Name: name, Arguments: json.RawMessage(arguments)}
	if arguments[0] != '{' || !json.Valid(call.Arguments) {
		call.Arguments, call.Malformed = json.RawMessage("{}"), true
	}
	return call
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
