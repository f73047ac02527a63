package peer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// fewestBareTokens is how many texts with no space between them are taken for tokens.
const fewestBareTokens = 3

// answerIn is lastWords, unless those came with a tool call and so only announce it. Any other lone message has to
// count, since Agent Framework for Python sends its answer exactly as others send a note of progress.
func answerIn(history []*a2a.Message) *a2a.Message {
	for _, message := range slices.Backward(history) {
		if message.Role == a2a.MessageRoleUser {
			break
		}
		if !hasSubstance(message) {
			continue
		}
		if parts := without(message.Parts, isThought); isToolTraffic(parts[len(parts)-1]) {
			return nil
		}
		break
	}
	return lastWords(history)
}

// lastWords returns what the agent said at the end of a task's history, or nil. The official SDKs keep every
// status message there, so the messages since the user's last may be notes of progress followed by the answer,
// or the answer a token at a time.
func lastWords(history []*a2a.Message) *a2a.Message {
	var said []*a2a.Message
	for _, message := range slices.Backward(history) {
		if message.Role == a2a.MessageRoleUser {
			break
		}
		if spoken(message) != nil {
			said = append(said, message)
		}
	}
	if len(said) == 0 {
		return nil
	}
	slices.Reverse(said)
	if !areTokens(said) {
		return said[len(said)-1]
	}
	return joinTokens(said)
}

// joinTokens makes one message of the pieces of an answer.
func joinTokens(said []*a2a.Message) *a2a.Message {
	last := said[len(said)-1]
	var before a2a.ContentParts
	for _, message := range said[:len(said)-1] {
		before = append(before, message.Parts...)
	}
	if withoutSpace(textOf(before)) == withoutSpace(textOf(last.Parts)) { // the tokens, and then the whole
		return last
	}
	return &a2a.Message{Parts: mergeText(append(before, last.Parts...))}
}

// areTokens reports whether the texts look like the tokens of one answer. In doubt it says yes: a note that is joined
// to the answer does less harm than one token taken for the whole.
func areTokens(messages []*a2a.Message) bool {
	spaceAtSeam, sameID, growing, bare := false, len(messages) > 1, true, len(messages) >= fewestBareTokens
	before := ""
	for i, message := range messages {
		text := textOf(message.Parts)
		spaceAtSeam = spaceAtSeam || i > 0 && (strings.TrimRightFunc(before, unicode.IsSpace) != before || strings.TrimLeftFunc(text, unicode.IsSpace) != text)
		sameID = sameID && message.ID == messages[0].ID
		growing = growing && strings.HasPrefix(text, before) && len(text) > len(before)
		bare = bare && !strings.ContainsFunc(text, unicode.IsSpace) // as in Chinese
		before = text
	}
	return !growing && (spaceAtSeam || sameID || bare)
}

// mergeText makes one part of all the text, since some clients put a line break between parts.
func mergeText(parts a2a.ContentParts) a2a.ContentParts {
	if text := textOf(parts); text != "" {
		return append(a2a.ContentParts{a2a.NewTextPart(text)}, without(parts, isText)...)
	}
	return parts
}
