package apicall

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aura-gateway/aura/internal/content"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// reasoningTags are those that models write around their reasoning. A server with no parser for them
// leaves them in the text.
var reasoningTags = []struct{ open, close []byte }{
	{[]byte(thinkOpen), []byte(thinkClose)},
	{[]byte("<seed:think>"), []byte("</seed:think>")},
	{[]byte("[THINK]"), []byte("[/THINK]")},
	{[]byte("◁think▷"), []byte("◁/think▷")},
}

// templateOpensTag matches the models whose chat template ends the prompt with the opening tag, so that
// a reply has only the closing one.
var templateOpensTag = regexp.MustCompile(`(?i)deepseek-r1|qwq|qwen.*thinking`)

// opening holds back the start of a reply until it is known to be the answer, and not reasoning or
// white space alone. Tags that come later are part of the answer.
type opening struct {
	space, held []byte
	// closer is the tag that ends the reasoning being read, or nil outside of it.
	closer []byte
	// searched is how much of held has been searched for a closing tag.
	searched int
	// reasoned says that the reply's reasoning has been told from its answer.
	reasoned bool
	// skipped says that it was in the text, so the white space after it is not the answer's.
	skipped bool
}

// Reasoned notes that the server sent reasoning apart from the text.
func (a *Attempt) Reasoned() { a.opening.reasoned = true }

// readOpening takes a piece of text that comes before any was shown, and returns what can be shown now.
func (a *Attempt) readOpening(delta []byte) []byte {
	o := &a.opening
	o.held = append(o.held, delta...)
	for {
		if o.closer != nil && !o.skipPast(o.find(o.closer), len(o.closer)) {
			return nil
		}
		text := bytes.TrimLeftFunc(o.held, unicode.IsSpace)
		o.space, o.held = append(o.space, o.held[:len(o.held)-len(text)]...), text
		if undecided := o.enterTag(); undecided {
			return nil
		}
		if o.closer != nil {
			continue
		}
		if o.reasoned {
			return o.release()
		}
		if !a.skipUnopenedReasoning() {
			break
		}
	}
	if a.model.startsInReasoning.Load() {
		return nil
	}
	return o.release()
}

// enterTag reads an opening tag at the start of held, or reports that one may yet be there.
func (o *opening) enterTag() (undecided bool) {
	for _, tag := range reasoningTags {
		if rest, opened := bytes.CutPrefix(o.held, tag.open); opened {
			o.held, o.closer, o.searched = rest, tag.close, 0
			return false
		}
		// A server that took the reasoning out may still leave its closing tag.
		if rest, closed := bytes.CutPrefix(o.held, tag.close); closed && o.reasoned {
			o.held, o.closer, o.searched = rest, []byte{}, 0
			return false
		}
		undecided = undecided || bytes.HasPrefix(tag.open, o.held) || bytes.HasPrefix(tag.close, o.held) && len(o.held) < len(tag.close)
	}
	return undecided
}

// find returns where the next tag starts in held, or -1. It searches no byte twice but for those of a
// tag that is split between pieces.
func (o *opening) find(tag []byte) int {
	at := bytes.Index(o.held[o.searched:], tag)
	if at < 0 {
		o.searched = max(o.searched, len(o.held)-len(tag)+1)
		return -1
	}
	at += o.searched
	o.searched = at + len(tag)
	return at
}

// skipPast drops the reasoning that ends with a tag at this place, if there is one.
func (o *opening) skipPast(at, tagLength int) bool {
	if at >= 0 {
		*o = opening{held: o.held[at+tagLength:], reasoned: true, skipped: true}
	}
	return at >= 0
}

func (o *opening) release() []byte {
	text := o.held
	if len(o.space) > 0 && !o.skipped {
		text = slices.Concat(o.space, text)
	}
	o.space, o.held = nil, nil
	return text
}

// skipUnopenedReasoning drops what comes before a closing tag that nothing opened. It reports whether
// there was a tag.
func (a *Attempt) skipUnopenedReasoning() bool {
	o := &a.opening
	at := o.find([]byte(thinkClose))
	switch {
	case at < 0:
		return false
	case a.model.startsInReasoning.Load():
		// Reasoning may quote the tag before it ends.
		if !bytes.HasSuffix(o.held[:at], []byte("`")) {
			o.skipPast(at, len(thinkClose))
		}
	case a.isReasoning(string(o.held[:at])):
		a.expectUnopenedReasoning()
		o.skipPast(at, len(thinkClose))
	default:
		o.reasoned = true // the first tag decides
	}
	return true
}

// isReasoning reports whether the text before an unexpected closing tag is reasoning, and not an answer
// that speaks of the tag.
func (a *Attempt) isReasoning(before string) bool {
	quoted := strings.Contains(before, thinkOpen) || strings.TrimRight(before, " `'\"") != before
	return !quoted && !strings.Contains(a.request.System, thinkClose) && !slices.ContainsFunc(a.request.Messages, quotesTag)
}

func quotesTag(message content.Message) bool {
	return message.Role == content.User && strings.Contains(message.Text, thinkClose) ||
		slices.ContainsFunc(message.Results, func(result content.Result) bool { return strings.Contains(result.Text, thinkClose) })
}

func (a *Attempt) expectUnopenedReasoning() {
	if !a.model.startsInReasoning.Swap(true) {
		a.Warn("the model's text starts with its reasoning, so text is now held until " + thinkClose + "; turn on the server's reasoning parser")
	}
}

// endOpening decides on what is still held when the reply ends, and learns how the model's replies start.
func (a *Attempt) endOpening() error {
	o := &a.opening
	if a.HasText() {
		if before, _, closed := strings.Cut(a.text.String(), thinkClose); closed && !o.reasoned && a.isReasoning(before) {
			a.expectUnopenedReasoning()
		}
		return nil
	}
	// Text that was cut at the token limit while its closing tag was awaited is reasoning too.
	if o.closer != nil || len(o.held) == 0 || a.Truncated && !o.reasoned && a.model.startsInReasoning.Load() {
		return nil
	}
	if !o.reasoned && !a.HasCalls() {
		a.model.startsInReasoning.Store(false)
	}
	return a.show(o.release())
}
