package openai

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// longestCacheKey is OpenAI's limit on prompt_cache_key.
const longestCacheKey = 64

var bodyEnd = []byte("]}")

// style is how one message is written.
type style struct {
	quirks
	// marked asks the provider to cache the request up to the end of this message.
	marked bool
}

// encoded is a message as it was last sent.
type encoded struct {
	message content.Message
	how     style
	text    []byte
}

// memo holds the messages of a turn's last request, by position.
type memo struct {
	owner    *api
	messages []encoded
}

// body returns a request's JSON in pieces. Those of the tools and of earlier messages are reused.
func (a *api) body(request *provider.Request, d *dialect) [][]byte {
	system, messages := d.quirks.reshape(request)
	marks := a.marksCache && request.CacheKey != "" && !d.quirks.has(noCacheMarks)
	pieces := make([][]byte, 0, len(messages)+4)
	if len(request.Tools) == 0 {
		pieces = append(pieces, d.plain)
	} else {
		pieces = append(pieces, d.withTools, a.tools.encoded(request.Tools, d.quirks))
	}
	start := encode(func(w *jx.Writer) {
		if a.sendsCacheKey && request.CacheKey != "" && !d.quirks.has(noCacheKey) {
			writeCacheKey(w, request.CacheKey)
		}
		a.format.writeStart(w, system, style{d.quirks, marks})
	})
	pieces = append(pieces, start)

	kept := a.memoOf(request, len(messages))
	previousEnd := endOfPreviousRequest(messages)
	for i := range messages {
		// The provider looks only a short way back from a mark, so the last request's is repeated.
		how := style{d.quirks, marks && (i == len(messages)-1 || i == previousEnd)}
		text := a.message(&messages[i], how, kept, i)
		if i == 0 && start[len(start)-1] == '[' {
			text = text[len(","):]
		}
		pieces = append(pieces, text)
	}
	return append(pieces, bodyEnd)
}

func writeCacheKey(w *jx.Writer, key string) {
	if len(key) > longestCacheKey {
		key = apicall.Digest(key)
	}
	w.RawStr(`,"prompt_cache_key":`)
	w.Str(key)
}

// endOfPreviousRequest is the position before the model's last reply, or -1.
func endOfPreviousRequest(messages []content.Message) int {
	for i := len(messages) - 1; i > 0; i-- {
		if messages[i].Role == content.Assistant {
			return i - 1
		}
	}
	return -1
}

// memoOf returns a memo with a place for each message, or nil if the caller keeps none.
func (a *api) memoOf(request *provider.Request, messages int) *memo {
	if request.Memo == nil {
		return nil
	}
	kept, _ := request.Memo.Kept.(*memo)
	if kept == nil || kept.owner != a {
		kept = &memo{owner: a}
		request.Memo.Kept = kept
	}
	if more := messages - len(kept.messages); more >= 0 {
		kept.messages = append(kept.messages, make([]encoded, more)...)
	} else {
		kept.messages = slices.Delete(kept.messages, messages, len(kept.messages))
	}
	return kept
}

func (a *api) message(message *content.Message, how style, kept *memo, position int) []byte {
	write := func(w *jx.Writer) { a.format.writeMessage(w, message, how) }
	if kept == nil {
		return encode(write)
	}
	last := &kept.messages[position]
	if last.how != how || !sameMessage(&last.message, message) {
		*last = encoded{message: *message, how: how, text: encode(write)}
		// The caller may change its lists in place.
		last.message.Calls, last.message.Results = slices.Clone(message.Calls), slices.Clone(message.Results)
	}
	return last.text
}

// sameMessage must compare all that a format writes. It is cheap for a message that was sent before,
// since Go does not read two texts that share their memory.
func sameMessage(a, b *content.Message) bool {
	return a.Role == b.Role && a.Text == b.Text && bytes.Equal(a.Opaque, b.Opaque) && slices.Equal(a.Results, b.Results) &&
		slices.EqualFunc(a.Calls, b.Calls, func(a, b content.Call) bool {
			return a.ID == b.ID && a.Name == b.Name && bytes.Equal(a.Arguments, b.Arguments) && bytes.Equal(a.Opaque, b.Opaque)
		})
}

// encode returns what write wrote, as valid UTF-8: a tool may return any bytes, and servers refuse others.
func encode(write func(w *jx.Writer)) []byte {
	w := jx.GetWriter()
	defer jx.PutWriter(w)
	write(w)
	if !utf8.Valid(w.Buf) {
		return bytes.ToValidUTF8(w.Buf, []byte("\uFFFD"))
	}
	return bytes.Clone(w.Buf)
}
