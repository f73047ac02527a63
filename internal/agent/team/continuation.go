package team

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// listedCalls is how many of a task's last tool calls the coordinator is told of.
const listedCalls = 20

// continuation is the result of create_plan. Every task that was started has its outcome by now.
func (e *execution) continuation() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Plan %d has ended. Of its tasks, %d completed, %d failed and %d were blocked.",
		e.number, e.count(completed), e.count(failed), e.count(blocked))
	for id, planned := range e.tasks {
		fmt.Fprintf(&text, "\n\n## %s: %s", taskTitle(id, planned.worker.Name), e.states[id])
		o := e.outcomes[id]
		switch e.states[id] {
		case blocked:
			fmt.Fprintf(&text, "\nTask: %s\nIt did not start, because these tasks did not complete: %v.", oneLine(planned.text, shownBytes), e.blockers(planned))
			continue
		case failed:
			fmt.Fprintf(&text, " (%s)\nTask: %s\nReason: %s", o.Failure, oneLine(planned.text, shownBytes), o.reason)
		default:
			fmt.Fprintf(&text, " (confidence %s)\nTask: %s", o.Confidence, oneLine(planned.text, shownBytes))
		}
		if e.states[id] == failed || e.team.ShowToolCalls {
			writeCalls(&text, o.calls)
		}
		if len(o.OutputFiles) > 0 {
			fmt.Fprintf(&text, "\nArtifacts with its tools' output: %s", strings.Join(o.OutputFiles, ", "))
		}
		if o.ResultFile != "" {
			fmt.Fprintf(&text, "\nSummary:\n%s\n%s", cut(cmp.Or(o.Summary, o.result), e.team.ExcerptBytes), o.savedNote())
		} else if o.result != "" {
			fmt.Fprintf(&text, "\nResult:\n%s", o.result)
		}
	}
	if left := e.team.MaxPlans - e.number; left > 0 {
		fmt.Fprintf(&text, "\n\n"+nextDecision, left)
	} else {
		text.WriteString("\n\n" + lastDecision)
	}
	return text.String()
}

func taskTitle(id int, worker string) string {
	if worker == "" {
		return fmt.Sprintf("Task %d", id)
	}
	return fmt.Sprintf("Task %d (%s)", id, worker)
}

func writeCalls(text *strings.Builder, calls []shownCall) {
	if len(calls) == 0 {
		return
	}
	text.WriteString("\nIts tool calls:")
	if earlier := len(calls) - listedCalls; earlier > 0 {
		fmt.Fprintf(text, "\n- %d earlier ones", earlier)
		calls = calls[earlier:]
	}
	for _, call := range calls {
		ending := "succeeded"
		if call.IsError == nil {
			ending = "has no result, and may have taken effect"
		} else if *call.IsError {
			ending = "failed"
		}
		fmt.Fprintf(text, "\n- %s %s", call.Name, ending)
		if call.Args.Reasoning != "" {
			fmt.Fprintf(text, " (%s)", oneLine(call.Args.Reasoning, shownBytes))
		}
	}
}

// rawResults is the answer when the coordinator gives none: a note, and what each task of the last plan gave.
func rawResults(ctx context.Context, parent tools.Parent, note string) (string, error) {
	var last shownPlan
	readData(parent.Task(), task.PlanID, &last)
	children := parent.Children()
	var text strings.Builder
	text.WriteString(note + " These are the results of its last plan, as the workers gave them.")
	for _, entry := range last.Tasks {
		fmt.Fprintf(&text, "\n\n## %s: %s\n%s", taskTitle(entry.ID, entry.Worker), entry.State, entry.Description)
		at := slices.IndexFunc(children, func(child task.Child) bool { return child.End != nil && child.ID == entry.TaskID })
		if entry.TaskID == "" || at < 0 {
			continue
		}
		o, err := readOutcome(ctx, parent, &children[at])
		if err != nil {
			return "", err
		}
		text.WriteString("\n\n" + strings.TrimSpace(o.reason+"\n"+o.result))
	}
	return text.String(), nil
}
