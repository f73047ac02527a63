package task

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/wire"
)

// ApprovalQuestion starts the text of a request for approval. Stored tasks are recognised by it.
const ApprovalQuestion = "Approval is needed to run:"

// Exchange is an earlier task of a conversation, as a later one is told of it.
type Exchange struct {
	Ordinal int
	// Agent is, for an exchange that a chat client sent, the agent that it asks now.
	Agent     string
	MessageID string
	// Prompt is the text of the task's messages, without those that answered a request for approval.
	Prompt string
	// Files came with its first message. Attached are the parts that a chat client sent them as.
	Files    []content.File
	Attached a2a.ContentParts
	// Answer is the answer of a completed task, or what was shown of a canceled one.
	Answer string
	State  a2a.TaskState
	// Unstarted says that the task was cut off before any model, tool or peer saw its prompt.
	Unstarted bool
	// Steps leaves out the starts of calls.
	Steps []Step
}

// ReadExchange decodes what was said in a task. Usage steps are most of a short task's cost to decode, so
// they are left out unless they are asked for or the task failed. The error says that the log is unreadable.
func ReadExchange(stored Stored, ordinal int, withUsage bool) (*Exchange, error) {
	l, r := NewLog(stored.ID), wire.NewReader(wire.V1, nil)
	r.TextOnly = true
	l.read(r, stored, true)
	withUsage = withUsage || stored.State == a2a.TaskStateFailed
	l.readSteps(stored, func(line []byte) bool {
		return !bytes.HasPrefix(line, []byte(`{"start":`)) && !bytes.HasPrefix(line, []byte(`{"run":`)) &&
			(withUsage || !bytes.HasPrefix(line, []byte(`{"usage":`)))
	})
	if err := cmp.Or(l.damage, CheckSummaries(l.steps.all, ordinal)); err != nil {
		return nil, err
	}
	if stored.State == a2a.TaskStateFailed {
		l.addRefusal(&stored)
	}
	exchange := &Exchange{
		Ordinal: ordinal, Agent: stored.Agent, MessageID: l.Prompt().Message.ID, Prompt: l.promptText(), Files: l.FirstPrompt().Files,
		State: l.status.State, Unstarted: l.Interruption() == Unstarted, Steps: l.steps.all,
	}
	if exchange.State == a2a.TaskStateCompleted || exchange.State == a2a.TaskStateCanceled {
		answered := &a2a.Task{Status: l.status, Artifacts: l.fold(l.entries).Artifacts}
		if _, isData := dataAnswer(answered.Artifacts); isData { // the first reading skipped all data
			answered, _ = View(stored, ViewOptions{})
		}
		exchange.Answer = Answer(answered)
	}
	return exchange, nil
}

// CheckSummaries returns ErrUnreadable if a summary among a task's steps stands for later tasks, and so for its own prompt.
func CheckSummaries(steps []Step, ordinal int) error {
	if slices.ContainsFunc(steps, func(step Step) bool { return step.Compaction != nil && step.Compaction.From.Task > ordinal }) {
		return fmt.Errorf("%w: a summary stands for tasks that came after it", ErrUnreadable)
	}
	return nil
}

func (l *Log) promptText() string {
	texts, answersApproval := make([]string, 0, 2), false
	for i := range l.entries[:l.lastPrompt+1] {
		switch entry := &l.entries[i]; {
		case entry.Kind == KindStatus:
			answersApproval = AsksApproval(entry.Status.TaskStatus)
		case entry.Kind == KindPrompt && !answersApproval:
			texts = append(texts, MessageText(entry.Prompt.Message))
		}
	}
	return strings.Join(texts, "\n")
}
