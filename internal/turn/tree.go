package turn

import (
	"cmp"
	"errors"

	"github.com/aura-gateway/aura/internal/task"
)

// The size of a tree is bounded with no count that replicas share: each parent promises parts of its own
// allowance to its children, and gets back what a child has not used when that child ends.

// descendantsKey is the member of a finished parent's metadata that counts the tasks below it.
const descendantsKey = "descendants"

var errTreeFull = errors.New("the request has started as many tasks as --max-tree-tasks leaves to this agent")

// tasksTaken counts what ended children used and what open ones were promised.
func tasksTaken(children []task.Child) (tasks int) {
	for _, child := range children {
		if child.End == nil {
			tasks += child.Budget.Tasks
		} else {
			tasks += child.End.Tasks
		}
	}
	return tasks
}

// treeAllowance is what a parent can still promise, and the part that each new child gets.
type treeAllowance struct{ free, part int }

// allowanceFor keeps one part back, for a child that is approved while its siblings are at work.
func (t *Turn) allowanceFor(newChildren int, recorded []task.Child) treeAllowance {
	limit := t.runner.options.Limits.MaxTreeTasks
	if parent := t.request.Parent; parent != nil {
		limit = cmp.Or(parent.Budget.Tasks, limit)
	}
	free := max(limit-1-tasksTaken(recorded), 0)
	return treeAllowance{free: free, part: max(free/(newChildren+1), 1)}
}

// take returns 0 once nothing is left.
func (a *treeAllowance) take() int {
	part := min(a.part, a.free)
	a.free -= part
	return part
}
