package transcript

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// Source is the part of a turn that a transcript is built from. agent.Turn describes its methods.
type Source interface {
	Request() *task.Request
	Steps() []task.Step
	Earlier(ctx context.Context, visit func(*task.Exchange) bool) error
	Blobs(ctx context.Context, names []string) (map[string]string, error)
}

// Load builds the transcript of a task with this prompt and its request's files, from its conversation and its steps so far.
func Load(ctx context.Context, source Source, prompt string, w Window, options Options) (*Transcript, error) {
	request, steps := source.Request(), source.Steps()
	if err := task.CheckSummaries(steps, request.Ordinal); err != nil {
		return nil, err
	}
	t := &Transcript{options: options, ordinal: request.Ordinal, unstored: request.Unstored, windowBytes: int(float64(w.Tokens) * denseRatio)}
	earlier, err := t.readEarlier(ctx, source, summaryEnd(steps), w)
	if err != nil {
		return nil, err
	}
	t.items = make([]item, 0, 2*len(earlier)+1)
	for _, exchange := range slices.Backward(earlier) {
		t.addExchange(exchange)
	}
	t.addPrompt(t.ordinal, prompt, request.Files)
	if request.Chat != nil {
		for i := range request.Chat.Rounds {
			t.Apply(&request.Chat.Rounds[i])
		}
		t.clientRounds = t.next.Round - 1
	}
	t.results = 0
	for i := range steps {
		t.Apply(&steps[i])
	}
	err = t.loadBlobs(ctx, source)
	t.measurePrompt()
	return t, err
}

// summaryEnd is the first task that the newest summary among the steps does not stand for, or 0.
func summaryEnd(steps []task.Step) int {
	for i := range slices.Backward(steps) {
		if c := steps[i].Compaction; c != nil && c.Summary != "" {
			return c.From.Task
		}
	}
	return 0
}

// readEarlier returns the exchanges since the newest summary, newest first. With no summary in reach it stops
// at twice what fits, which the next summary will stand for.
func (t *Transcript) readEarlier(ctx context.Context, source Source, oldest int, w Window) (earlier []*task.Exchange, err error) {
	if oldest == t.ordinal {
		return nil, nil
	}
	left := 2 * t.Room(w)
	err = source.Earlier(ctx, func(e *task.Exchange) bool {
		if e.Ordinal < oldest {
			return false
		}
		if e.Ordinal == t.ordinal-1 {
			t.refusedBefore = refusalOf(e)
		}
		if shown := t.shownOf(e); shown != nil {
			earlier, oldest, left = append(earlier, shown), max(oldest, summaryEnd(shown.Steps)), left-leastSize(shown)
		}
		return e.Ordinal > oldest && (left > 0 || t.unstored)
	})
	return earlier, err
}

// refusalOf says how the provider refused the request that a task failed on, if it did.
func refusalOf(e *task.Exchange) content.Kind {
	if e.State != a2a.TaskStateFailed {
		return ""
	}
	for i := range slices.Backward(e.Steps) {
		if used := e.Steps[i].Usage; used != nil {
			if used.Failure.Refusal() {
				return used.Failure
			}
			break
		}
	}
	return ""
}

// shownOf returns the exchange with only the steps that this agent is shown, or nil to leave it out. What a
// provider refused is left out, with the compactions that were tried for it: a prompt, or else the last results.
func (t *Transcript) shownOf(e *task.Exchange) *task.Exchange {
	if e.Prompt == "" && len(e.Files) == 0 { // another agent may have taken a message with no text
		return nil
	}
	if refusalOf(e) != "" {
		end := len(e.Steps)
		for end > 0 && e.Steps[end-1].Reply == nil {
			end--
		}
		if end == 0 {
			return nil
		}
		e.Steps = slices.Clip(e.Steps[:end])
		for call := range e.Steps[end-1].Reply.Targets {
			e.Steps = append(e.Steps, task.Step{Result: &task.ToolResult{Call: call, Text: withheldNote, IsError: true}})
		}
	}
	if e.Agent != t.options.Agent {
		e.Steps = nil
	}
	return e
}

// leastSize is about the size of an exchange whose results are pointers.
func leastSize(e *task.Exchange) int {
	size := 2*framingBytes + len(e.Prompt) + len(e.Answer) + len(e.Files)*pointerBytes
	for i := range e.Steps {
		if reply := e.Steps[i].Reply; reply != nil {
			size += SizeOf(&reply.Message)
		}
	}
	return size
}

func (t *Transcript) addExchange(e *task.Exchange) {
	t.addPrompt(e.Ordinal, e.Prompt, e.Files)
	answer := e.Answer
	for i := range e.Steps {
		t.Apply(&e.Steps[i])
		if reply := e.Steps[i].Reply; reply != nil && e.State == a2a.TaskStateCanceled { // what was shown includes the rounds' text
			answer = strings.TrimPrefix(strings.TrimPrefix(answer, reply.Message.Text), ParagraphBreak)
		}
	}
	switch {
	case e.State == a2a.TaskStateCompleted:
		answer = cmp.Or(answer, emptyAnswerNote)
	case answer != "":
		answer += canceledNote
	default:
		answer = unfinishedNote
	}
	if r := t.lastRound(); r != nil && task.Parked(e.State) {
		r.missing = waitingNote
	}
	t.add(content.Message{Role: content.Assistant, Text: answer}, nil)
}

// ParagraphBreak separates the text of one model call from that of the next, as the caller sees them.
const ParagraphBreak = "\n\n"

// loadBlobs fetches the results and files that are still shown whole.
func (t *Transcript) loadBlobs(ctx context.Context, source Source) error {
	var wanted []*string
	var names []string
	for i := range t.items {
		it := &t.items[i]
		if t.showsPointers(it) {
			continue
		}
		for r := range it.allResults {
			if r.needsBlob() {
				wanted, names = append(wanted, &r.text), append(names, r.Blob)
			}
		}
		for f := range it.allFiles {
			if f.loads {
				wanted, names = append(wanted, &f.data), append(names, f.Blob)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	texts, err := source.Blobs(ctx, names)
	for i, text := range wanted {
		*text = texts[names[i]]
	}
	return err
}
