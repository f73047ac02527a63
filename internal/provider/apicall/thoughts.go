package apicall

import (
	"encoding/json"
	"strings"
)

// Thought is a block of reasoning that must go back, whole and in its place, with the tool calls
// that it led to.
type Thought struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	// Redacted replaces both when the provider encrypted the block.
	Redacted []byte `json:"redacted,omitempty"`
}

type thoughtList struct {
	Thoughts []Thought `json:"thoughts"`
}

// Thoughts reads the Opaque of a message, for the thoughts that opened it, or of a call, for
// those that came just before it.
func Thoughts(opaque json.RawMessage) []Thought {
	var list thoughtList
	_ = json.Unmarshal(opaque, &list) // there may be none
	return list.Thoughts
}

type thoughtDraft struct {
	block           int
	text, signature strings.Builder
	redacted        []byte
	// beforeCall is the position of the call that follows, or -1 if the thought opened the reply.
	beforeCall int
}

// Think adds a piece to the reasoning block with this number. An API that uses it leaves the
// Opaque of the attempt and of its calls alone.
func (a *Attempt) Think(block int, piece Thought) error {
	a.Reasoned()
	size := len(piece.Text) + len(piece.Signature) + len(piece.Redacted)
	if len(a.thoughts) == 0 || a.thoughts[len(a.thoughts)-1].block != block {
		draft := &thoughtDraft{block: block, beforeCall: len(a.calls)}
		if !a.HasText() && !a.HasCalls() {
			draft.beforeCall = -1
		}
		a.thoughts = append(a.thoughts, draft)
		size += itemCost
	}
	draft := a.thoughts[len(a.thoughts)-1]
	draft.text.WriteString(piece.Text)
	draft.signature.WriteString(piece.Signature)
	draft.redacted = append(draft.redacted, piece.Redacted...)
	return a.Keep(size)
}

// placeThoughts drops any thought that no call follows: it is not wanted, and may be unsigned.
func (a *Attempt) placeThoughts() {
	for _, draft := range a.thoughts {
		if max(draft.beforeCall, 0) == len(a.calls) {
			return
		}
		opaque := &a.Opaque
		if draft.beforeCall >= 0 {
			opaque = &a.calls[draft.beforeCall].Opaque
		}
		list, _ := (*opaque).(thoughtList)
		list.Thoughts = append(list.Thoughts, Thought{Text: draft.text.String(), Signature: draft.signature.String(), Redacted: draft.redacted})
		*opaque = list
	}
}
