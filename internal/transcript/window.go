package transcript

import (
	"math"
	"strconv"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	// denseRatio is the bytes a token of logs and JSON. Prose has more, so new text is assumed to have no more than this.
	denseRatio = 2.5
	// A provider's count is believed within these ratios.
	leastRatio, mostRatio = 0.5, 5.0
	// priorTokens weighs denseRatio against a count, since that of a small request is mostly the API's own framing.
	priorTokens = 256
)

// Window is how much a model can read.
type Window struct {
	Model  string
	Tokens int
	// MaxOutput is the most tokens of a reply, or 0 if that is not set.
	MaxOutput int
	// Margin is the share of the window that requests leave free.
	Margin float64
}

// key changes with the setting, so that a larger window is not held to an old ceiling.
func (w Window) key() string { return w.Model + "/" + strconv.Itoa(w.Tokens) }

// requestTokens is a window of so many tokens, less the room for the reply.
func (w Window) requestTokens(tokens int) int {
	return tokens - max(min(w.MaxOutput, tokens/2), int(w.Margin*float64(tokens)), tokens/20)
}

// count is what a provider last said of a request's size.
type count struct {
	model         string
	bytes, tokens int
}

// countFor returns the model's last count, and the bytes a token that it suggests.
func (t *Transcript) countFor(w Window) (c count, ratio float64) {
	if t.counted.model == w.Model {
		c = t.counted
	}
	c.tokens = min(max(c.tokens, int(float64(c.bytes)/mostRatio)), int(float64(c.bytes)/leastRatio)+priorTokens)
	return c, (float64(c.bytes) + denseRatio*priorTokens) / float64(c.tokens+priorTokens)
}

// BytesOf is how much new text can be trusted to take no more than so many tokens.
func (t *Transcript) BytesOf(w Window, tokens int) int {
	_, ratio := t.countFor(w)
	return int(float64(tokens) * min(ratio, denseRatio))
}

// ceiling is the window as it is set, until the model refuses a request.
func (t *Transcript) ceiling(w Window) task.Ceiling {
	if len(t.compacted.Ceilings) > 0 {
		if ceiling, known := t.compacted.Ceilings[w.key()]; known {
			return ceiling
		}
	}
	return task.Ceiling{Bytes: math.MaxInt, Tokens: w.Tokens}
}

// Room is the size of the largest request, in bytes.
func (t *Transcript) Room(w Window) int {
	c, _ := t.countFor(w)
	ceiling := t.ceiling(w)
	tokens := w.requestTokens(ceiling.Tokens)
	if c.tokens > tokens {
		return min(c.bytes*tokens/c.tokens, ceiling.Bytes)
	}
	return min(c.bytes+t.BytesOf(w, tokens-c.tokens), ceiling.Bytes)
}

// Size is the size of the next request, in bytes. No round may be open.
func (t *Transcript) Size() int {
	t.Messages()
	return t.preambleBytes(t.OffersScratchpad()) + t.view.bytes
}

// OffersScratchpad reports whether requests need the scratchpad's tools.
func (t *Transcript) OffersScratchpad() bool { return t.hasPointers && t.options.ScratchpadBytes > 0 }

// WithdrawTools says that later requests offer none.
func (t *Transcript) WithdrawTools() { t.toolsOff = true }

func (t *Transcript) preambleBytes(withScratchpad bool) int {
	switch {
	case t.toolsOff:
		return t.options.SystemBytes
	case withScratchpad:
		return t.options.SystemBytes + t.options.ToolBytes + t.options.ScratchpadBytes
	}
	return t.options.SystemBytes + t.options.ToolBytes
}

// fixedBytes is the part of a request that no compaction shrinks. It counts the scratchpad's tools wherever
// there can be results or files, since a compaction may bring them.
func (t *Transcript) fixedBytes() int {
	return t.preambleBytes(t.options.ToolBytes > 0 || t.hasFiles || t.OffersScratchpad()) + t.promptBytes
}

// free is the room for history and rounds. A prompt that seems to leave none is for the provider to judge,
// and if it is taken the task needs some room to go on in.
func (t *Transcript) free(w Window) int { return freeOf(t.Room(w), t.fixedBytes()) }

func freeOf(room, fixedBytes int) int { return max(room-fixedBytes, room/16) }

// Crowded reports whether the system prompt and the tools take so much of the room that compactions come often.
func (t *Transcript) Crowded(w Window) bool { return t.fixedBytes()-t.promptBytes > t.Room(w)*2/3 }

// Lower is the compaction that keeps a model's requests well under one that it refused as too large. Later turns
// keep to it until a summary stands for this task. It must not last, since a server whose slots share their memory
// refuses small requests while it is busy.
func (t *Transcript) Lower(w Window, refusedBytes int, overflow *content.Failure) *task.Compaction {
	c, ratio := t.countFor(w)
	ceiling := t.ceiling(w)
	var bytes int
	if overflow.Window > 0 {
		tokens := overflow.Counted
		if tokens <= 0 {
			tokens = max(int(float64(refusedBytes)/ratio), overflow.Window*5/4)
		}
		ceiling.Tokens = min(ceiling.Tokens, overflow.Window)
		bytes = min(refusedBytes*w.requestTokens(overflow.Window)/tokens, refusedBytes*7/8)
	} else {
		// The ceiling is half of what can shrink, or a little under the last request that was taken.
		fixed := t.fixedBytes()
		if fixed >= refusedBytes {
			fixed = 0
		}
		bytes = fixed + (refusedBytes-fixed)/2
		if c.bytes < refusedBytes {
			bytes = max(bytes, fixed+(c.bytes-fixed)*7/8)
		}
	}
	ceiling.Bytes = min(ceiling.Bytes, bytes)
	return &task.Compaction{Ceilings: map[string]task.Ceiling{w.key(): ceiling}}
}
