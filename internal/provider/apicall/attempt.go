package apicall

import (
	"bytes"
	"context"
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

	watch    watch
	onText   func(string) error
	refused  error
	room     int
	text     strings.Builder
	calls    []*Call
	thoughts []*thoughtDraft
}

type watchKey struct{}

func (a *Attempt) run(ctx context.Context, api API, request *provider.Request, options *Options) error {
	ctx, cancel := context.WithCancelCause(ctx)
	a.watch.start(cancel, options)
	defer a.watch.stop()
	err := api.Call(context.WithValue(ctx, watchKey{}, &a.watch), request, a)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fault := asFault(err)
	if broken := a.watch.broken.Load(); broken != nil && (fault.Kind == Cut || fault.Kind == Unreadable) {
		return broken
	}
	return fault
}

// Heard notes that the model sent an event. Keep-alives do not count.
func (a *Attempt) Heard() { a.watch.heard() }

// Keep charges bytes that the API holds on to against the reply's limit.
func (a *Attempt) Keep(size int) error {
	if a.room -= size; a.room < 0 {
		return TooLarge.Because("the reply passed the size limit")
	}
	return nil
}

// KeepItem is Keep for a new call or block.
func (a *Attempt) KeepItem(size int) error { return a.Keep(itemCost + size) }

// Text passes a piece of the answer on. It does not hold on to delta.
func (a *Attempt) Text(delta []byte) error {
	if len(delta) == 0 {
		return nil
	}
	if !utf8.Valid(delta) {
		delta = bytes.ToValidUTF8(delta, []byte("\uFFFD"))
	}
	if err := a.Keep(len(delta)); err != nil {
		return err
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
	return &provider.Reply{
		Message: content.Message{
			Role: content.Assistant, Text: a.text.String(), Calls: finishCalls(a.calls, a.Truncated), Opaque: encodeOpaque(a.Opaque),
		},
		Usage:     a.Usage,
		Truncated: a.Truncated,
	}
}
