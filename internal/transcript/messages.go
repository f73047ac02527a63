package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// What the model is told in place of something that is missing. Some APIs refuse an empty message, and
// some need the roles to alternate.
const (
	unfinishedNote  = "[This request did not finish, and no answer was given.]"
	canceledNote    = "\n[The user canceled the request here.]"
	emptyAnswerNote = "[The answer was empty.]"
	noResultNote    = "[This call has no result. It may or may not have run.]"
	waitingNote     = "[This call is waiting for approval, and has not run.]"
	withheldNote    = "[The result is left out, because the model's provider refused it.]"
	goneNote        = "[The result is no longer kept.]"
)

// framingBytes is about what an API adds around each message, call and result.
const framingBytes = 12

// view is the messages of the items that have been rendered since the last compaction.
type view struct {
	messages []content.Message
	items    int
	bytes    int
	media    mediaLoad
	// callIDs keeps ids unique, since small models repeat them and some APIs refuse that.
	callIDs CallIDs
}

// Messages returns the messages of the next request. No round may be open. They are never changed
// afterwards, and until a compaction each result starts with the one before.
func (t *Transcript) Messages() []content.Message {
	v := &t.view
	v.messages = slices.Grow(v.messages, len(t.items)-v.items)
	for ; v.items < len(t.items); v.items++ {
		it := &t.items[v.items]
		message := t.withFiles(it, t.showsPointers(it), it.cutBytes)
		if v.items == 0 && t.compacted.Summary != "" {
			// One message, since some chat templates refuse two of the user's in a row.
			message.Text = wrapSummary(t.compacted.Summary, t.compacted.Files) + message.Text
		}
		if it.round == nil {
			v.add(message)
			continue
		}
		message.Calls = slices.Clone(message.Calls)
		results := t.renderResults(it, t.showsPointers(it), it.cutBytes)
		for i := range message.Calls {
			message.Calls[i].ID = v.uniqueID(message.Calls[i].ID)
			results[i].CallID = message.Calls[i].ID
		}
		if it.place.Before(t.compacted.Reasoning) {
			dropOpaque(&message)
		}
		v.add(message)
		v.add(content.Message{Role: content.ToolResults, Results: results})
		if media, found := mediaMessage(it, t.showsPointers(it), it.cutBytes); found {
			v.add(media)
		}
	}
	return slices.Clip(v.messages)
}

func dropOpaque(message *content.Message) {
	message.Opaque = nil
	for i := range message.Calls {
		message.Calls[i].Opaque = nil
	}
}

func (v *view) add(message content.Message) {
	v.messages, v.bytes = append(v.messages, message), v.bytes+SizeOf(&message)
	for _, part := range message.Media {
		v.media.add(part.MediaType, len(part.Data))
	}
}

func (v *view) uniqueID(wanted string) string {
	if v.callIDs == nil {
		v.callIDs = CallIDs{}
	}
	return v.callIDs.Unique(wanted)
}

// CallIDs holds the ids in use, each with the last suffix that was tried on it.
type CallIDs map[string]int

// Unique returns the wanted id, with a suffix if it is in use.
func (ids CallIDs) Unique(wanted string) string {
	id := wanted
	for ids[id] > 0 {
		ids[wanted]++
		id = wanted + "_" + strconv.Itoa(ids[wanted])
	}
	ids[id] = 1
	return id
}

// SizeOf is about how many bytes of a request a message takes. Ids are counted as framing, and media by their tokens.
func SizeOf(message *content.Message) int {
	size := framingBytes + len(message.Text) + len(message.Opaque)
	for i := range message.Calls {
		size += framingBytes + len(message.Calls[i].Name) + len(message.Calls[i].Arguments) + len(message.Calls[i].Opaque)
	}
	for i := range message.Results {
		size += framingBytes + len(message.Results[i].Text)
	}
	for i := range message.Media {
		size += mediaSize(message.Media[i].Tokens)
	}
	return size
}

// sizeAs is the size that an item would have, with its results and files as pointers or cut.
func (t *Transcript) sizeAs(it *item, pointers bool, cutBytes int) int {
	message := t.withFiles(it, pointers, cutBytes)
	size := SizeOf(&message)
	if it.round == nil {
		return size
	}
	if media, found := mediaMessage(it, pointers, cutBytes); found {
		size += SizeOf(&media)
	}
	return size + SizeOf(&content.Message{Results: t.renderResults(it, pointers, cutBytes)})
}

func (t *Transcript) renderResults(it *item, pointers bool, cutBytes int) []content.Result {
	results := make([]content.Result, len(it.round.results))
	for i, r := range it.round.results {
		results[i] = content.Result{Name: it.message.Calls[i].Name, Text: it.round.missing, IsError: true}
		if r != nil {
			results[i].Text, results[i].IsError = t.renderResult(r, pointers, cutBytes), r.IsError
			if reason := it.round.denials[i]; reason != "" {
				results[i].Text += task.DenialReason(content.Excerpt(reason, shownBytes(pointers, cutBytes)))
			}
		}
	}
	if it.round.note != "" {
		results[len(results)-1].Text += "\n\n" + it.round.note
	}
	return results
}

// shownBytes bounds an approver's reason, which shrinks with the results around it.
func shownBytes(pointers bool, cutBytes int) int {
	if pointers {
		return inlineBytes
	}
	return cmp.Or(cutBytes, task.MaxReasonBytes)
}

const pointerStart = "[scratchpad: output saved to '"

func (t *Transcript) renderResult(r *result, pointer bool, cutBytes int) string {
	size, saved := max(r.Size, len(r.Text)), r.Blob != "" && t.options.ScratchpadBytes > 0
	switch {
	case r.Blob == "" && size <= inlineBytes:
		return r.text
	case pointer && saved:
		return barePointer(r.Blob, size)
	case pointer:
		return fmt.Sprintf("[This result of %d bytes was removed to make room.]", size)
	case r.needsBlob() && r.text == "":
		return goneNote
	case r.About == "" && (cutBytes == 0 || len(r.text) <= cutBytes):
		return r.text
	}
	text := r.text
	if cutBytes > 0 {
		text = content.Excerpt(text, cutBytes)
	}
	if !saved {
		return cutHeader(size) + text
	}
	return t.pointerHeader(r.Blob, cmp.Or(r.About, strconv.Itoa(size)+" bytes")) + text
}

func cutHeader(size int) string {
	return fmt.Sprintf("[The result has %d bytes, and is cut to fit the context window.]\n", size)
}

func barePointer(blob string, size int) string {
	return fmt.Sprintf("%s%s' (%d bytes)]", pointerStart, blob, size)
}

// pointerHeader goes before the beginning and end of a text in the scratchpad.
func (t *Transcript) pointerHeader(blob, about string) string {
	return fmt.Sprintf("%s%s' (%s). Its beginning and end follow. Use tools such as %s for the rest.]\n", pointerStart, blob, about, t.options.Grep)
}
