package apicall

import (
	"bytes"
	"cmp"
	"context"
	"net/http/httptrace"
	"strings"
	"unicode/utf8"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

// itemCost is charged for each call or block, so that empty ones cannot pile up without bound.
const itemCost = 128

// Attempt gathers the reply to one request. An error from any method ends the attempt, and the
// API returns it.
type Attempt struct {
	Usage content.Usage
	// Truncated says that the model stopped at its token limit.
	Truncated bool
	// Opaque is encoded as JSON into the message's Opaque, unless it is nil.
	Opaque any

	model    *model
	request  *provider.Request
	watch    watch
	onText   func(string) error
	refused  error
	failed   *Fault
	room     int
	opening  opening
	text     strings.Builder
	calls    []*Call
	thoughts []*thoughtDraft
}

type watchKey struct{}

func (a *Attempt) run(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	a.watch.start(cancel, &a.model.options)
	defer a.watch.stop()
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: a.watch.gotConnection})
	err := a.model.api.Call(context.WithValue(traced, watchKey{}, &a.watch), a.request, a)
	switch {
	case a.failed != nil:
		return a.failed
	case err == nil:
		return a.finish()
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	fault := asFault(err)
	if broken := a.watch.broken.Load(); broken != nil && (fault.Kind == Cut || fault.Kind == Unreadable) {
		return broken
	}
	return fault
}

// finish checks a reply that the API marked as complete.
func (a *Attempt) finish() error {
	switch err := cmp.Or(a.endOpening(), a.windowFilled()); {
	case err != nil, a.HasText(), a.HasCalls():
		return err
	case a.Truncated:
		return NoRoom.Because("the reply was cut at the token limit with no text and no call")
	default:
		return NoAnswer.Because("the reply had no text and no call")
	}
}

// Fail decides that the attempt fails, whatever the API returns. The API reads on, since the tokens
// are billed all the same and their count comes last. No more text is passed on.
func (a *Attempt) Fail(fault *Fault) {
	if a.failed == nil {
		a.failed, a.watch.begun = fault, true
		a.watch.allow(usageGrace)
	}
}

// Warn logs something that the operator should know about this model.
func (a *Attempt) Warn(message string, details ...any) { a.model.warn(message, details...) }

// Heard notes that the model sent an event. Keep-alives do not count.
func (a *Attempt) Heard() { a.watch.heard() }

// Begun reports whether any of a reply has come.
func (a *Attempt) Begun() bool {
	return a.room < a.model.options.MaxReplyBytes || a.failed != nil || a.Usage != content.Usage{}
}

// Keep charges bytes that the API holds on to against the reply's limit.
func (a *Attempt) Keep(size int) error {
	a.room -= size
	if a.room < 0 {
		return TooLarge.Because("the reply passed the size limit")
	}
	return nil
}

// KeepItem is Keep for a new call or block.
func (a *Attempt) KeepItem(size int) error { return a.Keep(itemCost + size) }

// Text passes a piece of the answer on, but for reasoning in tags at its start. It does not hold on to delta.
func (a *Attempt) Text(delta []byte) error {
	if len(delta) == 0 {
		return nil
	}
	if !utf8.Valid(delta) {
		delta = bytes.ToValidUTF8(delta, []byte("\uFFFD"))
	}
	if err := a.Keep(len(delta)); err != nil || a.failed != nil {
		return err
	}
	if !a.HasText() {
		delta = a.readOpening(delta)
	}
	return a.show(delta)
}

func (a *Attempt) show(delta []byte) error {
	if len(delta) == 0 {
		return nil
	}
	start := a.text.Len()
	a.text.Write(delta)
	// A builder never rewrites its bytes, so a slice of it is a string that costs no allocation.
	a.refused = a.onText(a.text.String()[start:])
	return a.refused
}

// HasText reports whether any of the answer has been passed on.
func (a *Attempt) HasText() bool { return a.text.Len() > 0 }

func (a *Attempt) reply() *provider.Reply {
	a.placeThoughts()
	message := content.Message{Role: content.Assistant, Text: a.text.String(), Calls: a.finishCalls(), Opaque: encodeOpaque(a.Opaque)}
	if needsSource(&message) {
		message.Source = a.model.source
	}
	return &provider.Reply{Message: message, Usage: a.Usage, Truncated: a.Truncated}
}
