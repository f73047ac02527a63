package team

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

// written is a task as a plan's text has it.
type written struct {
	text string
	// before has every task that must complete first, directly or not.
	before []int
}

// readSteps works out the order from the meaning of the groups: a step of a sequence follows all tasks of the steps before it.
func readSteps(tasks []written, steps []step, inOrder bool, before []int) []written {
	for _, s := range steps {
		first := len(tasks)
		if s.Type == stepTask {
			tasks = append(tasks, written{s.Task, before})
		}
		tasks = readSteps(readSteps(tasks, s.Items, false, before), s.Steps, true, before)
		for id := first; inOrder && id < len(tasks); id++ {
			before = append(slices.Clip(before), id)
		}
	}
	return tasks
}

// FuzzPlans runs each plan that is accepted, with the tasks whose bits are set failing. A task runs once if all before it
// completed, and otherwise never.
func FuzzPlans(f *testing.F) {
	testkit.SkipMinimizing(f)
	const named = `{"type":"task","task":"é","worker":" Logs"}`
	chain := group(stepChain, oneTask, named)
	for _, steps := range []string{
		oneTask,
		oneTask + "," + group(stepParallel, named, chain, chain) + "," + oneTask,
		group(stepChain, group(stepParallel, oneTask, oneTask), group(stepParallel, oneTask, named)) + "," + chain,
		group(stepParallel, slices.Repeat([]string{chain}, config.MaxPlanTasks/2)...),
	} {
		f.Add(`{"goal":"g","steps":[`+steps+`]}`, uint32(0), uint8(2), uint8(0))
		f.Add(`{"steps":[`+steps+`]}`, uint32(0b100), uint8(0), uint8(3))
	}
	f.Fuzz(func(t *testing.T, arguments string, failing uint32, width, luck uint8) {
		c := &coordinator{team: &config.Team{Workers: testWorkers}}
		p, err := parsePlan([]byte(arguments), c.findWorker)
		if err != nil {
			if message := err.Error(); len(message) > 1000 || strings.Contains(message, "Go ") || strings.HasPrefix(message, " ") {
				t.Fatalf("the model cannot act on %q", message)
			}
			return
		}
		var given planArguments
		if err := json.Unmarshal([]byte(arguments), &given); err != nil {
			t.Fatal(err)
		}
		want := readSteps(nil, given.Steps, true, nil)
		if len(p.tasks) != len(want) || len(want) == 0 || len(want) > config.MaxPlanTasks {
			t.Fatalf("the plan has %d tasks, and its text has %d", len(p.tasks), len(want))
		}
		fails := func(id int) bool { return failing>>id&1 == 1 }
		states := runPlan(t, p, want, fails, 1+int(width%5), int(luck))
		for id, w := range want {
			wantState := completed
			if slices.ContainsFunc(w.before, fails) {
				wantState = blocked
			} else if fails(id) {
				wantState = failed
			}
			if states[id] != wantState || p.tasks[id].text != w.text {
				t.Fatalf("task %d is %q and %s, want %q and %s", id, p.tasks[id].text, states[id], w.text, wantState)
			}
		}
	})
}

// runPlan ends one working task at a time. It wants the free places to go to the first tasks that wait for nothing.
func runPlan(t *testing.T, p *plan, tasks []written, fails func(int) bool, maxParallel, luck int) []state {
	var children []task.Child
	var running []int
	childOf, done := map[int]int{}, map[int]bool{}
	for {
		progress := progressOf(p, "call", children)
		var due []int
		for id, w := range tasks {
			_, started := childOf[id]
			if !started && len(running)+len(due) < maxParallel && !slices.ContainsFunc(w.before, func(id int) bool { return !done[id] }) {
				due = append(due, id)
			}
		}
		if got := progress.ready(maxParallel); !slices.Equal(got, due) {
			t.Fatalf("with %v, tasks %v start, want %v", progress.states, got, due)
		}
		for _, id := range due {
			childOf[id], children, running = len(children), append(children, task.Child{Key: childKey("call", id)}), append(running, id)
		}
		if progress.over() != (len(running) == 0) {
			t.Fatalf("with %v and %v running, over = %t", progress.states, running, progress.over())
		}
		if progress.over() {
			return progress.states
		}
		at := luck % len(running)
		id, end := running[at], &task.ChildEnd{State: a2a.TaskStateCompleted}
		if fails(id) {
			end.State = a2a.TaskStateFailed
		}
		children[childOf[id]].End, done[id], running = end, !fails(id), slices.Delete(running, at, at+1)
	}
}
