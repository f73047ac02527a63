package task

import (
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
)

// ParentKey is the member of a child's metadata that holds the id of its parent.
const ParentKey = "parent_task_id"

// The members of a worker's request metadata that name its run, its task's number in the plan, and the worker.
const (
	RunKey      = "run_id"
	PlanTaskKey = "plan_task"
	WorkerKey   = "worker"
)

// Spawn asks for a child.
type Spawn struct {
	// Key is unique within the parent. Asking again with the same one starts nothing.
	Key      string
	Agent    string
	Parts    a2a.ContentParts
	Metadata map[string]any
	// Files are some of the parent's own, for a child that is a model agent.
	Files []content.File
	// ContextID gives the child, as its history, the earlier children of the conversation that had the same one.
	// If it is empty the child has no history.
	ContextID string
	// Timeout, if set, bounds each turn of the child, its own children included. With TimeoutCoversQuestions it
	// bounds the whole task.
	Timeout                time.Duration
	TimeoutCoversQuestions bool
	Budget                 Budget
}

// Budget is what a task may spend, its children included. Zero is no limit, and less than zero is nothing.
type Budget struct {
	Tokens int64   `json:"tokens,omitempty"`
	USD    float64 `json:"usd,omitempty"`
	// Tasks counts the task itself and every task below it. Zero stands for the server's limit.
	Tasks int `json:"tasks,omitempty"`
}

// Parent is what a child's prompt says of the task that spawned it. Its JSON form is stored.
type Parent struct {
	ID    a2a.TaskID `json:"task"`
	Agent string     `json:"agent"`
	// Slot is the root's place in its tenant's quota, which the child holds for it.
	Slot uint64 `json:"slot,omitempty,string"`
	// Trace is the W3C traceparent under which the child's spans belong.
	Trace string `json:"trace,omitempty"`
	// TimeoutMillis bounds each turn. Deadline, in Unix milliseconds, bounds the whole task.
	TimeoutMillis int64  `json:"timeout,omitempty"`
	Deadline      int64  `json:"deadline,omitempty"`
	Budget        Budget `json:"budget,omitzero"`
}

// Child is a task that another has spawned, as its parent's steps tell of it.
type Child struct {
	Key    string     `json:"key"`
	ID     a2a.TaskID `json:"task"`
	Agent  string     `json:"agent"`
	Budget Budget     `json:"budget,omitzero"`
	// Began is the time of its step.
	Began time.Time `json:"-"`
	// End is nil while the child is open.
	End *ChildEnd `json:"-"`
}

// ChildEnd says how a child ended. Its answer stays in its own task.
type ChildEnd struct {
	Key   string        `json:"key"`
	State a2a.TaskState `json:"state"`
	// Reason and Error are those of a failed task's metadata. A child that could not be started, or that the store has
	// lost, has the reason NoTask.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	// Usage counts in the parent's usage and budget. The child was charged for it.
	Usage []ModelUsage `json:"usage,omitempty"`
	// Tasks counts the child and every task that was started below it.
	Tasks int `json:"tasks,omitempty"`
}

// The reasons of a ChildEnd that a parent's agent may want to tell apart.
const (
	NoTask   = "no_task"
	TimedOut = "timed_out"
)

// PastDeadline is the error of a child that used up the time that its parent gave it.
const PastDeadline = "The task did not finish in the time that its parent gave it."

// Ask says that the task has put a child's question to its own caller or, with no Child, shown it its referrals.
type Ask struct {
	Child a2a.TaskID `json:"child"`
	// Question is the id of the child's status message.
	Question string `json:"question,omitempty"`
	// Replaces says that another question was withdrawn unanswered, so that a bare answer may be meant for that one.
	Replaces bool `json:"replaces,omitempty"`
}

// Suspension says that the agent has nothing to do until a child ends or an approver decides.
type Suspension struct {
	// Trace is the W3C traceparent under which the task goes on.
	Trace string `json:"trace,omitempty"`
}

// Children folds steps into the task's children, in the order in which they were spawned.
func Children(steps []Step) (children []Child) {
	var places map[string]int
	for i := range steps {
		if spawned := steps[i].Spawn; spawned != nil {
			if places == nil {
				places = map[string]int{}
			}
			places[spawned.Key], children = len(children), append(children, *spawned)
			children[len(children)-1].Began = time.UnixMilli(steps[i].At)
		} else if end := steps[i].ChildEnd; end != nil {
			if at, known := places[end.Key]; known {
				children[at].End = end
			}
		}
	}
	return children
}

// OpenChildren are those that have not ended.
func OpenChildren(steps []Step) (open []Child) {
	for _, child := range Children(steps) {
		if child.End == nil {
			open = append(open, child)
		}
	}
	return open
}

// ToolCallType is the "type" in the metadata of an artifact that shows a tool call.
const ToolCallType = "tool_call"

// NamesCalls reports whether an answer says which calls it decides, so that it cannot be taken for the answer
// to another question.
func NamesCalls(answer *a2a.Message) bool {
	return slices.ContainsFunc(answer.Parts, func(part *a2a.Part) bool {
		decision, _ := part.Data().(map[string]any)
		return decision["decision_type"] == "batch"
	})
}
