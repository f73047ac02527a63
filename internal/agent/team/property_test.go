package team

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// randomPlan builds steps, and notes which tasks must come before which. It does so without the compiler's
// rule: in a list, every task of a step comes before every task of a later step.
type randomPlan struct {
	*rand.Rand
	before [][]int
}

func (p *randomPlan) steps(inOrder bool, earlier []int, depth int) (steps []step) {
	for range 1 + p.IntN(3) {
		first := len(p.before)
		switch kind := p.IntN(3); {
		case kind == 0 || depth == maxNesting:
			steps, p.before = append(steps, step{Type: stepTask, Task: fmt.Sprint("task ", first)}), append(p.before, slices.Clone(earlier))
		case kind == 1:
			steps = append(steps, step{Type: stepParallel, Items: p.steps(false, earlier, depth+1)})
		default:
			steps = append(steps, step{Type: stepChain, Steps: p.steps(true, earlier, depth+1)})
		}
		for id := first; inOrder && id < len(p.before); id++ {
			earlier = append(slices.Clip(earlier), id)
		}
	}
	return steps
}

// fakeParent has children that end when the test says so.
type fakeParent struct {
	tools.Parent
	own      a2a.Task
	children []task.Child
}

func (p *fakeParent) Children() []task.Child { return p.children }
func (p *fakeParent) Task() *a2a.Task        { return &p.own }

func (p *fakeParent) Artifact(update *a2a.TaskArtifactUpdateEvent) error {
	if len(p.own.Artifacts) > 0 && encode(p.own.Artifacts[0]) == encode(update.Artifact) {
		return fmt.Errorf("the plan was written again unchanged: %s", encode(update.Artifact))
	}
	p.own.Artifacts = []*a2a.Artifact{update.Artifact}
	return nil
}

func (p *fakeParent) ReadChild(_ context.Context, id a2a.TaskID) (*a2a.Task, error) {
	return &a2a.Task{
		Status:    a2a.TaskStatus{State: a2a.TaskStateCompleted},
		Artifacts: []*a2a.Artifact{{ID: task.FinalID, Parts: a2a.ContentParts{a2a.NewTextPart("<result of " + string(id) + ">")}}},
	}, nil
}

func TestRandomPlansKeepTheirOrderAndAFailureBlocksOnlyItsDependants(t *testing.T) {
	for seed := range uint64(100) {
		if err := runRandomPlan(t.Context(), rand.New(rand.NewPCG(seed, 17))); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func runRandomPlan(ctx context.Context, random *rand.Rand) error {
	p := &randomPlan{Rand: random}
	arguments := json.RawMessage(encode(planArguments{Goal: "g", Steps: p.steps(true, nil, 0)}))
	c := &coordinator{team: &config.Team{Workers: testWorkers, MaxPlans: 1, MaxParallel: 1 + random.IntN(5), ResultBytes: 100, ExcerptBytes: 50}}
	invocation, parent := tools.Invocation{Request: &task.Request{}, ID: "call", Arguments: arguments}, &fakeParent{}

	// states is what the test knows to be true, and running holds indexes of the parent's children.
	states, running, ids := slices.Repeat([]state{pending}, len(p.before)), []int{}, []int{}
	mayStart := func(id int) bool {
		return states[id] == pending && !slices.ContainsFunc(p.before[id], func(earlier int) bool { return states[earlier] != completed })
	}
	end := func(child int, how state, reason string) {
		states[ids[child]] = how
		parent.children[child].End = &task.ChildEnd{State: a2a.TaskStateCompleted}
		if how == failed {
			parent.children[child].End = &task.ChildEnd{State: a2a.TaskStateFailed, Reason: reason, Error: "It broke."}
			for id := range states {
				if slices.Contains(p.before[id], ids[child]) {
					states[id] = blocked
				}
			}
		}
	}
	for {
		spawns, result, err := c.route(planTool)(ctx, invocation, parent)
		if err != nil {
			return err
		}
		for _, spawn := range spawns {
			var id int
			prompt := spawn.Parts[0].Text()
			if _, err := fmt.Sscanf(prompt, "task %d", &id); err != nil || !mayStart(id) {
				return fmt.Errorf("%q started while the states were %v in %s", prompt, states, arguments)
			}
			if err := checkInputs(prompt, id, p.before); err != nil {
				return err
			}
			states[id], ids = working, append(ids, id)
			parent.children = append(parent.children, task.Child{Key: spawn.Key, ID: a2a.TaskID(fmt.Sprint(id))})
			if random.IntN(20) == 0 {
				end(len(ids)-1, failed, task.NoTask)
			} else {
				running = append(running, len(ids)-1)
			}
		}
		if len(running) > c.team.MaxParallel {
			return fmt.Errorf("%d tasks run at once, over the limit of %d", len(running), c.team.MaxParallel)
		}
		if len(spawns) > 0 || result == nil && random.IntN(5) == 0 { // a look with nothing new must change nothing
			continue
		}
		var shown shownPlan
		readData(&parent.own, task.PlanID, &shown)
		for id := range states {
			if shown.Tasks[id].State != states[id] {
				return fmt.Errorf("task %d is shown as %s, and the states are %v in %s", id, shown.Tasks[id].State, states, arguments)
			}
			if mayStart(id) && len(running) < c.team.MaxParallel {
				return fmt.Errorf("task %d waits for nothing, with the states %v in %s", id, states, arguments)
			}
		}
		if (result != nil) != (len(running) == 0) {
			return fmt.Errorf("the result is %+v with %d tasks running", result, len(running))
		}
		if result != nil {
			return checkResults(result.Text, states)
		}
		random.Shuffle(len(running), func(i, j int) { running[i], running[j] = running[j], running[i] })
		for range 1 + random.IntN(min(len(running), 2)) {
			how := completed
			if random.IntN(8) == 0 {
				how = failed
			}
			end(running[0], how, "")
			running = running[1:]
		}
	}
}

// checkInputs wants a prompt to have the results of the tasks directly before its own, and no others.
func checkInputs(prompt string, id int, before [][]int) error {
	for other := range before {
		direct := slices.Contains(before[id], other) &&
			!slices.ContainsFunc(before[id], func(between int) bool { return slices.Contains(before[between], other) })
		if given := strings.Contains(prompt, fmt.Sprintf("<result of %d>", other)); given != direct {
			return fmt.Errorf("task %d is directly before it: %t, but its prompt is %q", other, direct, prompt)
		}
	}
	return nil
}

func checkResults(continuation string, states []state) error {
	for id, s := range states {
		if !strings.Contains(continuation, fmt.Sprintf("## Task %d: %s", id, s)) ||
			strings.Contains(continuation, fmt.Sprintf("<result of %d>", id)) != (s == completed) {
			return fmt.Errorf("task %d is %s, but the coordinator is told:\n%s", id, s, continuation)
		}
	}
	return nil
}
