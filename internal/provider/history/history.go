// Package history suits a transcript's calls and results to an API that did not make them, or that is
// no longer offered their tools. Each change depends only on what precedes it, so a transcript that
// grows keeps its start, and the provider's cache of it.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

const maxIDLength = 64

// Messages returns a request's messages. If it offers no tools, calls and results are retold in words,
// without their reasoning: Bedrock refuses tool blocks then, and Claude reasoning that was done with other
// tools. Results become the user's, so two of the user's messages may be adjacent.
func Messages(request *provider.Request) []content.Message {
	if len(request.Tools) > 0 || !slices.ContainsFunc(request.Messages, hasCalls) {
		return request.Messages
	}
	retold := make([]content.Message, len(request.Messages))
	for i, message := range request.Messages {
		retold[i] = retell(message)
	}
	return retold
}

func hasCalls(message content.Message) bool { return len(message.Calls) > 0 }

func retell(message content.Message) content.Message {
	var paragraphs []string
	if !apicall.Blank(message.Text) {
		paragraphs = append(paragraphs, message.Text)
	}
	for _, call := range message.Calls {
		paragraphs = append(paragraphs, fmt.Sprintf("Called %s with %s", call.Name, call.Arguments))
	}
	for _, result := range message.Results {
		paragraphs = append(paragraphs, fmt.Sprintf("Result of %s: %s", result.Name, apicall.ResultText(result)))
	}
	role := content.User
	if message.Role == content.Assistant {
		role = content.Assistant
	}
	return content.Message{Role: role, Text: strings.Join(paragraphs, "\n\n")}
}

// WithUsableIDs replaces each call id that came earlier in the transcript, is too long, or holds anything
// but letters, digits and the given punctuation. It does not modify its argument.
func WithUsableIDs(messages []content.Message, punctuation string) []content.Message {
	taken := make(map[string]bool, len(messages))
	var mended []content.Message
	for i := range messages {
		var replaced map[string]string
		for _, call := range messages[i].Calls {
			id := call.ID
			for n := len(taken); taken[id] || !wellFormed(id, punctuation); n++ {
				id = fmt.Sprintf("call_%d_%d", i, n)
			}
			taken[id] = true
			if id != call.ID {
				if replaced == nil {
					replaced = map[string]string{}
				}
				replaced[call.ID] = id
			}
		}
		if replaced != nil {
			if mended == nil {
				mended = slices.Clone(messages)
			}
			replaceIDs(mended[i:], replaced)
		}
	}
	if mended == nil {
		return messages
	}
	return mended
}

func wellFormed(id, punctuation string) bool {
	return id != "" && len(id) <= maxIDLength && !strings.ContainsFunc(id, func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune(punctuation, r)
	})
}

// replaceIDs changes the calls of the first message, and the results in the second.
func replaceIDs(messages []content.Message, replaced map[string]string) {
	messages[0].Calls = slices.Clone(messages[0].Calls)
	for i, call := range messages[0].Calls {
		messages[0].Calls[i].ID = cmp.Or(replaced[call.ID], call.ID)
	}
	if len(messages) == 1 {
		return
	}
	messages[1].Results = slices.Clone(messages[1].Results)
	for i, result := range messages[1].Results {
		messages[1].Results[i].CallID = cmp.Or(replaced[result.CallID], result.CallID)
	}
}
