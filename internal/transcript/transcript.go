// Package transcript turns a conversation's steps into messages that fit a model's window. It is the only
// place that reckons in tokens.
//
// A transcript only grows, so that a provider can reuse its cached prefix, until it no longer fits. Then a
// compaction shrinks it by a lot at once. Compactions are steps, so every replica and every later turn
// builds the same messages, and none pays for a summary again.
package transcript

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// Options describe what a transcript is for.
type Options struct {
	// Agent is the id of the agent whose model reads it.
	Agent string
	// SystemBytes and ToolBytes are the sizes of what goes before the messages in each request.
	SystemBytes, ToolBytes int
	// ScratchpadBytes is the size of the scratchpad's tools, or 0 if the agent has no scratchpad.
	ScratchpadBytes int
	// Grep is the name under which the model knows the scratchpad's tool for searching.
	Grep string
	// Describe says in a few words what a large result holds.
	Describe func(text string) string
	// Modes say which images and PDFs the model may be shown.
	Modes content.Modes
}

// Transcript is a conversation as one task's model sees it. It is not safe for concurrent use.
type Transcript struct {
	options Options
	// ordinal is the task's, and results counts its results.
	ordinal, results int
	// promptBytes is the size of the task's prompt, and windowBytes that of the window as it is set.
	promptBytes, windowBytes int
	unstored                 bool
	// clientRounds counts the rounds that a chat client sent after the prompt.
	clientRounds int
	// items are the prompts, rounds and answers that the summary does not stand for, oldest first.
	items []item
	// next is the place of the next item.
	next task.Place

	// compacted sums up the compactions so far. Cuts are kept with their rounds.
	compacted task.Compaction
	counted   count
	// refusedBefore is how the provider refused the task before this one, if it did.
	refusedBefore content.Kind
	// hasPointers says that the model has been pointed at a file of the scratchpad.
	hasPointers bool
	// hasFiles says that a prompt has a text file that could become a pointer.
	hasFiles bool
	toolsOff bool

	view view
}

// item is a prompt, an answer, or a reply with the results of its calls.
type item struct {
	place   task.Place
	message content.Message
	round   *round
	// files are a prompt's.
	files []*file
	// cutBytes, unless it is 0, bounds what is shown of each result or text file.
	cutBytes int
}

type round struct {
	// results has an entry for each call, which is nil until the call has its result.
	results []*result
	// missing stands in for a result that never came.
	missing string
	note    string
	// denials has approvers' reasons by call.
	denials map[int]string
}

type result struct {
	*task.ToolResult
	// text is what is shown of the result until it becomes a pointer. It is empty while its blob is not loaded.
	text  string
	media []*file
}

func (t *Transcript) add(message content.Message, r *round) {
	t.items = append(t.items, item{place: t.next, message: message, round: r})
	t.next.Round++
}

func (t *Transcript) addPrompt(ordinal int, text string, files []content.File) {
	t.next = task.Place{Task: ordinal}
	t.add(content.Message{Role: content.User, Text: text}, nil)
	t.items[len(t.items)-1].files = t.attach(files)
}

// lastRound is the newest item if that is a round, and otherwise nil.
func (t *Transcript) lastRound() *round { return t.items[len(t.items)-1].round }

// Apply adds a step, with the blobs that were recorded beside it.
func (t *Transcript) Apply(step *task.Step, blobs ...content.Blob) {
	switch {
	case step.Usage != nil && step.Usage.RequestTokens > 0:
		t.counted = count{model: step.Usage.Model, bytes: step.Usage.RequestBytes, tokens: step.Usage.RequestTokens}
	case step.Reply != nil:
		t.add(step.Reply.Message, &round{results: make([]*result, len(step.Reply.Targets)), missing: noResultNote})
	case step.Result != nil && t.lastRound() != nil:
		added := &result{ToolResult: step.Result, text: step.Result.Text, media: t.mediaOf(step.Result, blobs)}
		if added.needsBlob() && len(blobs) > 0 {
			added.text = blobs[0].Text
		}
		r := t.lastRound()
		r.results[added.Call], r.note = added, r.note+added.Note
		t.results++
		t.hasPointers = t.hasPointers || added.About != ""
	case step.Decision != nil && !step.Decision.Approved && t.lastRound() != nil:
		r := t.lastRound()
		if r.denials == nil {
			r.denials = map[int]string{}
		}
		r.denials[step.Decision.Call] = step.Decision.Reason
	case step.Brief != "":
		t.addToPrompt(step.Brief)
	case step.Repair != nil:
		t.add(content.Message{Role: content.Assistant, Text: cmp.Or(step.Repair.Answer, emptyAnswerNote)}, nil)
		t.add(content.Message{Role: content.User, Text: step.Repair.Request}, nil)
	case step.Compaction != nil:
		t.compact(step.Compaction)
	}
}

// needsBlob reports whether the result is shown whole, and its step does not hold it.
func (r *result) needsBlob() bool { return r.Blob != "" && r.About == "" }

// compact only ever moves forward, since a task that waited for approval goes on after later ones.
func (t *Transcript) compact(c *task.Compaction) {
	state := &t.compacted
	if c.Summary != "" && !c.From.Before(state.From) {
		state.From, state.Summary, state.Files = c.From, c.Summary, c.Files
		t.items = slices.DeleteFunc(t.items, func(it item) bool { return it.place.Before(c.From) && it.place != task.Place{Task: c.From.Task} })
	}
	if state.Pointers.Before(c.Pointers) {
		state.Pointers = c.Pointers
	}
	if state.Reasoning.Before(c.Reasoning) {
		state.Reasoning = c.Reasoning
	}
	if state.Ceilings == nil {
		state.Ceilings = maps.Clone(c.Ceilings)
	}
	maps.Copy(state.Ceilings, c.Ceilings)
	if c.FileBytes > 0 {
		t.prompt().cutBytes = c.FileBytes
		t.measurePrompt()
	}
	for i := range t.items {
		it := &t.items[i]
		if it.round != nil && c.CutBytes > 0 && it.place == c.Cut {
			it.cutBytes = c.CutBytes
		}
		for r := range it.allResults {
			if t.showsPointers(it) && r.Blob != "" {
				r.text = ""
			}
			t.hasPointers = t.hasPointers || r.Blob != "" && (t.showsPointers(it) || it.cutBytes > 0)
		}
		for f := range it.allFiles {
			if t.showsPointers(it) {
				f.data = ""
			}
			t.hasPointers = t.hasPointers || f.inBlob() && (t.showsPointers(it) || it.cutBytes > 0)
		}
	}
	t.hasPointers = t.hasPointers || len(c.Files) > 0
	t.view = view{}
}

func (t *Transcript) measurePrompt() {
	prompt := t.prompt()
	t.promptBytes = t.sizeAs(prompt, false, prompt.cutBytes)
}

func (t *Transcript) showsPointers(it *item) bool {
	return it.place.Before(t.compacted.Pointers) && !t.isOwnPrompt(it)
}

func (it *item) allResults(yield func(*result) bool) {
	if it.round == nil {
		return
	}
	for _, r := range it.round.results {
		if r != nil && !yield(r) {
			return
		}
	}
}

// DropReasoning is the compaction that leaves out the opaque data of every reply but the given number of newest.
func (t *Transcript) DropReasoning(kept int) *task.Compaction {
	return &task.Compaction{Reasoning: task.Place{Task: t.ordinal, Round: t.next.Round - kept}}
}

// Files names the results and attached files that the scratchpad's tools can be pointed at, newest first.
func (t *Transcript) Files() []string { return t.filesBefore(len(t.items)) }

func (t *Transcript) filesBefore(end int) (names []string) {
	for i := range t.items[:end] {
		for _, f := range t.items[i].files {
			if f.inBlob() {
				names = append(names, f.Blob)
			}
		}
		for r := range t.items[i].allResults {
			if r.Blob != "" {
				names = append(names, r.Blob)
			}
		}
	}
	slices.Reverse(names)
	return append(names, t.compacted.Files...)
}
