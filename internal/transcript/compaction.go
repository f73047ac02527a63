package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// leftOutNote is the summary when there is no better one.
const leftOutNote = "Earlier messages were left out to make room."

// maxSummaryBytes bounds a summary in the largest windows.
const maxSummaryBytes = 16 << 10

// Plan is a compaction that may still need its summary.
type Plan struct {
	// System and Prompt are the request for the summary. They are empty if none is to be made.
	System, Prompt string

	compaction   task.Compaction
	summaryBytes int
}

// Compaction completes the plan with what the model wrote, which may be nothing.
func (p *Plan) Compaction(summary string) *task.Compaction {
	c := p.compaction
	summary = content.Excerpt(strings.TrimSpace(summary), p.summaryBytes)
	if summary != "" {
		c.Summary = summary
	}
	return &c
}

// planner works out one compaction. Its sizes are those that the items would have after it.
type planner struct {
	*Transcript
	Plan
	free  int
	sizes []int
	// body is the size of all that a compaction can shrink: the items but the task's prompt, and the summary.
	body int
	// old is how many items come before the task's last round, whose results the model has yet to see.
	old int
}

// Plan returns the compaction that makes the next request fit, or nil if none is needed or can help. It frees
// about three quarters of the room, so that the next is a long way off.
func (t *Transcript) Plan(w Window) *Plan {
	if t.Size() <= t.Room(w) && !t.view.media.exceeds(1) {
		return nil
	}
	p := &planner{Transcript: t, free: t.free(w), sizes: make([]int, len(t.items)), old: len(t.items)}
	if t.lastRound() != nil {
		p.old--
	}
	if t.compacted.Summary != "" {
		p.body = len(wrapSummary(t.compacted.Summary, t.compacted.Files))
	}
	for i := range t.items {
		if it := &t.items[i]; !t.isOwnPrompt(it) {
			p.resize(i, t.showsPointers(it), it.cutBytes)
		}
	}
	cut, shed := p.cutFiles(t.Room(w)), p.shedMedia()
	switch {
	case p.body <= p.free && !cut && !shed:
		return nil
	case p.body <= p.free:
	case t.unstored && t.next.Round == 1+t.clientRounds && p.clientRoundsFit():
		p.dropOldest(t.Room(w) / 4)
	default:
		p.makePointers()
		p.cutLastRound()
		if p.body > p.free/2 {
			p.summarize(t.Room(w))
		}
	}
	return &p.Plan
}

func (p *planner) resize(i int, pointers bool, cutBytes int) {
	size := p.sizeAs(&p.items[i], pointers, cutBytes)
	p.body, p.sizes[i] = p.body+size-p.sizes[i], size
}

// clientRoundsFit reports whether dropping earlier turns is enough. The newest items must be the client's rounds.
func (p *planner) clientRoundsFit() bool {
	size := 0
	for _, bytes := range p.sizes[max(len(p.sizes)-p.clientRounds, 0):] {
		size += bytes
	}
	return size == 0 || size+len(wrapSummary(leftOutNote, nil)) <= p.free
}

// dropOldest is for a client that sends its whole history each time, and would pay for a summary each time.
// Dropping whole batches keeps the start of its requests the same for many turns.
func (p *planner) dropOldest(batchBytes int) {
	batchBytes = max(batchBytes, 1)
	excess := p.body + len(wrapSummary(leftOutNote, nil)) - p.free
	toDrop := (excess + batchBytes - 1) / batchBytes * batchBytes
	first := 0
	for ; p.items[first].place.Task < p.ordinal && (toDrop > 0 || p.items[first].place.Round > 0); first++ {
		toDrop -= p.sizes[first]
	}
	p.compaction.From, p.compaction.Summary = p.items[first].place, leftOutNote
}

func (p *planner) makePointers() {
	for i := 0; i < p.old && p.body > p.free/4; i++ {
		p.makePointer(i)
	}
}

// makePointer must have been called for the items before this one.
func (p *planner) makePointer(i int) {
	it := &p.items[i]
	if (it.round != nil || len(it.files) > 0) && !p.isOwnPrompt(it) && !p.showsPointers(it) && !it.place.Before(p.compaction.Pointers) {
		p.resize(i, true, 0)
		p.compaction.Pointers = task.Place{Task: it.place.Task, Round: it.place.Round + 1}
	}
}

// cutLastRound is for results that were let in under a larger window than the model turned out to have.
func (p *planner) cutLastRound() {
	last := len(p.items) - 1
	if p.old > last || p.sizes[last] <= p.free/2 {
		return
	}
	it := &p.items[last]
	cutBytes := max((p.free/3-p.sizeAs(it, false, 1))/len(it.round.results), 1)
	p.compaction.Cut, p.compaction.CutBytes = it.place, cutBytes
	p.resize(last, false, cutBytes)
}

// summarize replaces the oldest items, unless they fit and a summary would save little.
func (p *planner) summarize(room int) {
	summaryBytes := min(p.free/5, maxSummaryBytes)
	filesBytes := summaryBytes / 4
	reserved := len(wrapSummary("", []string{""})) + max(summaryBytes, len(leftOutNote)) + filesBytes
	first, kept := p.newestThatFit(reserved)
	if p.body <= p.free && p.body-reserved-kept < p.free/8 {
		return
	}
	c := &p.compaction
	c.From, c.Summary = p.next, leftOutNote
	if first < len(p.items) {
		c.From = p.items[first].place
	}
	if earlier := strings.TrimSuffix(p.compacted.Summary, "\n"+leftOutNote); earlier != "" && earlier != leftOutNote {
		c.Summary = strings.TrimSpace(content.Excerpt(earlier, summaryBytes-len(leftOutNote)-1) + "\n" + leftOutNote)
	}
	for _, name := range p.filesBefore(first) {
		filesBytes -= len(name) + len(fileSeparator)
		if filesBytes < 0 || p.options.ScratchpadBytes == 0 {
			break
		}
		c.Files = append(c.Files, name)
	}
	if summaryBytes >= leastSummaryBytes {
		p.summaryBytes = summaryBytes
		p.System, p.Prompt = p.summaryRequest(first, room*3/4, summaryBytes)
	}
}

// newestThatFit finds the items that stay: those that fit in a quarter of the room, and the last round if
// there is any way. The prompt of the first one's task stays too.
func (p *planner) newestThatFit(reserved int) (first, kept int) {
	first = len(p.items)
	prompt, sum := first, 0
	for i := range slices.Backward(p.items) {
		if prompt > i {
			for prompt = i; p.items[prompt].place.Round > 0; {
				prompt--
			}
		}
		sum += p.sizes[i]
		total := sum
		if prompt < i {
			total += p.sizes[prompt]
		}
		if total <= p.free/4 || i == p.old && total+reserved <= p.free {
			first, kept = i, total
		}
	}
	return first, kept
}

// DropHistory is the last resort for a request that the provider refuses: the compaction that leaves out
// every earlier turn. It is nil if there is none, or the task has had a reply.
func (t *Transcript) DropHistory() *task.Compaction {
	if t.next.Round > 1 || len(t.items) == 1 && cmp.Or(t.compacted.Summary, leftOutNote) == leftOutNote {
		return nil
	}
	return &task.Compaction{From: task.Place{Task: t.ordinal}, Summary: leftOutNote}
}

// RefusedBefore reports whether the provider refused the task before this one in the same way. That task is left
// out, so the cause may be in the history.
func (t *Transcript) RefusedBefore(kind content.Kind) bool {
	return kind != "" && kind == t.refusedBefore
}
