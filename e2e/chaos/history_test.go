package chaos_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// history is what was seen from outside. Its checks use none of the gateway's code.
type history struct {
	messages   []*message
	final      map[a2a.TaskID]outcome
	modelCalls []string
	toolRuns   []string
	// auditStarts and auditEnds are the calls that the audit logs say started, and succeeded.
	auditStarts, auditEnds []string
}

// message is what one caller sent and saw.
type message struct {
	prompt, answer     string
	cancels, callsTool bool

	acknowledged []a2a.TaskID
	endings      []ending
	frames       []frame
	// streamEnded says that a stream went on to the terminal event and its own clean end.
	streamEnded bool
	// inDoubt says that a retry was refused because the turn had been interrupted.
	inDoubt          bool
	surprises        []string
	retries, resumes int
}

type ending struct {
	id     a2a.TaskID
	state  a2a.TaskState
	millis int64
}

// outcome is a task as it was stored when everything was over.
type outcome struct {
	ending
	prompt, reason, response, final string
}

type frameKind int

const (
	snapshot frameKind = iota
	replacement
	addition
)

// frame is one event's share of the streamed answer.
type frame struct {
	kind frameKind
	text string
}

func (h *history) violations() (found []string) {
	report := func(format string, values ...any) { found = append(found, fmt.Sprintf(format, values...)) }
	byPrompt := map[string][]outcome{}
	for _, task := range h.final {
		byPrompt[task.prompt] = append(byPrompt[task.prompt], task)
	}
	for _, m := range h.messages {
		complain := func(format string, values ...any) { report("%s: %s", m.prompt, fmt.Sprintf(format, values...)) }
		m.checkTasks(byPrompt[m.prompt], complain)
		m.checkSightings(h.final, complain)
		completed := slices.ContainsFunc(byPrompt[m.prompt], func(task outcome) bool { return task.state == a2a.TaskStateCompleted })
		if completed && m.callsTool && !slices.Contains(h.toolRuns, m.prompt) {
			complain("completed without its side effect")
		}
		switch ran, succeeded := slices.Contains(h.toolRuns, m.prompt), slices.Contains(h.auditEnds, m.prompt); {
		case ran && !slices.Contains(h.auditStarts, m.prompt):
			complain("its side effect has no audit line")
		case ran && completed && !succeeded:
			complain("completed, and its call has no end in the audit log")
		case !ran && succeeded:
			complain("the audit log tells of an effect that never was")
		}
	}
	for what, calls := range map[string][]string{"model call": h.modelCalls, "side effect": h.toolRuns} {
		seen := map[string]bool{}
		for _, call := range calls {
			if seen[call] {
				report("%s made twice: %s", what, call)
			}
			seen[call] = true
		}
	}
	return found
}

func (m *message) checkTasks(tasks []outcome, complain func(string, ...any)) {
	for _, task := range tasks {
		switch {
		case !task.state.Terminal():
			complain("task %s is stuck in %s", task.id, task.state)
		case task.state == a2a.TaskStateCompleted:
			if task.response != m.answer || task.final != m.answer {
				complain("wrong answer %q, %q", task.response, task.final)
			}
		case !strings.HasPrefix(m.answer, task.response):
			complain("wrong partial answer %q", task.response)
		case task.state == a2a.TaskStateCanceled && m.cancels:
		case task.state != a2a.TaskStateFailed || !strings.Contains(task.reason, "interrupted"):
			complain("ended for no good reason: %s, %q", task.state, task.reason)
		}
	}
	if m.inDoubt && !slices.ContainsFunc(tasks, func(task outcome) bool { return task.state == a2a.TaskStateFailed }) {
		complain("a retry was refused, but no task failed")
	}
}

func (m *message) checkSightings(final map[a2a.TaskID]outcome, complain func(string, ...any)) {
	for _, surprise := range m.surprises {
		complain("unexpected reply: %s", surprise)
	}
	var task outcome
	for _, id := range m.acknowledged {
		task = final[id]
		if task.prompt != m.prompt {
			complain("acknowledged task %s is lost", id)
		}
	}
	for _, seen := range m.endings {
		if stored := final[seen.id].ending; seen != stored {
			complain("two terminal states: %v and %v", seen, stored)
		}
	}
	var text string
	for _, f := range m.frames {
		// Only a turn that was cut off can have shown text that must be taken back.
		if f.kind == replacement && text != "" && task.state == a2a.TaskStateCompleted {
			complain("the stream started again after %q", text)
		}
		if f.kind != addition {
			text = ""
		}
		text += f.text
		if !strings.HasPrefix(m.answer, text) {
			complain("gap or repeat in the stream: %q", text)
			return
		}
	}
	if m.streamEnded && text != task.response {
		complain("the stream ended at %q, and the %s task holds %q", text, task.state, task.response)
	}
}

func (h *history) outcomes() map[string]int {
	counts := map[string]int{"model calls": len(h.modelCalls), "tool runs": len(h.toolRuns)}
	for _, task := range h.final {
		counts[string(task.state)]++
	}
	for _, m := range h.messages {
		counts["retries"] += m.retries
		counts["resumed streams"] += m.resumes
		if m.inDoubt {
			counts["retries refused"]++
		}
	}
	return counts
}

func TestTheCheckerFindsEachFault(t *testing.T) {
	done := ending{"id", a2a.TaskStateCompleted, 5}
	type spoiler func(h *history, m *message, task *outcome)
	check := func(spoil spoiler) string {
		m := &message{
			prompt: "p", answer: "a b c ", callsTool: true, acknowledged: []a2a.TaskID{"id"}, endings: []ending{done}, streamEnded: true,
			frames: []frame{{snapshot, ""}, {replacement, "a "}, {addition, "b "}, {snapshot, "a b "}, {addition, "c "}},
		}
		task := outcome{ending: done, prompt: "p", response: m.answer, final: m.answer}
		h := &history{messages: []*message{m}, modelCalls: []string{"p"}, toolRuns: []string{"p"}, auditStarts: []string{"p"}, auditEnds: []string{"p"}}
		spoil(h, m, &task)
		h.final = map[a2a.TaskID]outcome{task.id: task}
		return strings.Join(h.violations(), "\n")
	}
	if found := check(func(*history, *message, *outcome) {}); found != "" {
		t.Fatalf("a sound history gave: %s", found)
	}
	for want, spoil := range map[string]spoiler{
		"is lost":                  func(_ *history, _ *message, task *outcome) { task.id = "another" },
		"is stuck":                 func(_ *history, _ *message, task *outcome) { task.state = a2a.TaskStateWorking },
		"wrong answer":             func(_ *history, _ *message, task *outcome) { task.final = "a b " },
		"wrong partial answer":     func(_ *history, _ *message, task *outcome) { task.state, task.response = a2a.TaskStateFailed, "b " },
		"no good reason":           func(_ *history, _ *message, task *outcome) { task.state = a2a.TaskStateCanceled },
		"two terminal states":      func(_ *history, m *message, _ *outcome) { m.endings[0].state = a2a.TaskStateFailed },
		`in the stream: "a c "`:    func(_ *history, m *message, _ *outcome) { m.frames = slices.Delete(m.frames, 2, 4) },
		`in the stream: "a b b "`:  func(_ *history, m *message, _ *outcome) { m.frames[3] = m.frames[2] },
		"the stream started again": func(_ *history, m *message, _ *outcome) { m.frames[3].kind = replacement },
		"the stream ended at":      func(_ *history, m *message, _ *outcome) { m.frames = m.frames[:4] },
		"no task failed":           func(_ *history, m *message, _ *outcome) { m.inDoubt = true },
		"unexpected reply":         func(_ *history, m *message, _ *outcome) { m.surprises = []string{"500"} },
		"model call made twice":    func(h *history, _ *message, _ *outcome) { h.modelCalls = []string{"p", "q", "p"} },
		"without its side effect":  func(h *history, _ *message, _ *outcome) { h.toolRuns = nil },
		"has no audit line":        func(h *history, _ *message, _ *outcome) { h.auditStarts = nil },
		"no end in the audit log":  func(h *history, _ *message, _ *outcome) { h.auditEnds = nil },
		"an effect that never was": func(h *history, _ *message, _ *outcome) { h.toolRuns = nil },
		"side effect made twice":   func(h *history, _ *message, _ *outcome) { h.toolRuns = []string{"p", "p"} },
	} {
		if found := check(spoil); !strings.Contains(found, want) {
			t.Errorf("want %q, got: %s", want, found)
		}
	}
}
