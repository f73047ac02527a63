package team

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
)

// maxNesting is how many groups may lie around a task.
const maxNesting = 2

// The types of a step.
const (
	stepTask     = "task"
	stepParallel = "parallel"
	stepChain    = "chain"
)

// planArguments are those of create_plan.
type planArguments struct {
	Goal  string `json:"goal"`
	Steps []step `json:"steps"`
}

// step is a task, or a group of steps.
type step struct {
	Type   string `json:"type"`
	Task   string `json:"task,omitempty"`
	Worker string `json:"worker,omitempty"`
	Items  []step `json:"items,omitempty"`
	Steps  []step `json:"steps,omitempty"`
}

// plan is a checked plan. A task's id is its index, and it depends only on tasks before it.
type plan struct {
	goal  string
	tasks []plannedTask
}

type plannedTask struct {
	text      string
	worker    *config.Worker
	dependsOn []int
}

// wholeRequest is the plan that hands a request to the general worker as it is.
func wholeRequest(request string) planArguments {
	if strings.TrimSpace(request) == "" {
		request = "Look at the attached files, and report what they hold."
	}
	return planArguments{Goal: "Carry out the request.", Steps: []step{{Type: stepTask, Task: request}}}
}

// workerFinder returns the worker that a task names.
type workerFinder func(name string) (*config.Worker, error)

// parsePlan returns errors that tell a model what to mend.
func parsePlan(arguments json.RawMessage, find workerFinder) (*plan, error) {
	var given planArguments
	if err := decodeArguments(arguments, &given); err != nil {
		return nil, err
	}
	return compile(given, find)
}

func compile(given planArguments, find workerFinder) (*plan, error) {
	c := compiler{find: find}
	if _, err := c.sequence(given.Steps, "steps", nil, 0); err != nil {
		return nil, err
	}
	return &plan{goal: given.Goal, tasks: c.tasks}, nil
}

// compiler flattens steps into tasks. Its methods take the tasks that a step must follow, and return those
// that the next step must follow.
type compiler struct {
	find  workerFinder
	tasks []plannedTask
}

func (c *compiler) sequence(steps []step, path string, after []int, depth int) (last []int, err error) {
	if len(steps) == 0 {
		return nil, fmt.Errorf("%s is empty, and needs at least one step", path)
	}
	for i, s := range steps {
		after, err = c.step(s, fmt.Sprintf("%s[%d]", path, i), after, depth)
		if err != nil {
			return nil, err
		}
	}
	return after, nil
}

func (c *compiler) branches(items []step, path string, after []int, depth int) (last []int, err error) {
	if len(items) == 0 {
		return nil, fmt.Errorf("%s is empty, and needs at least one step", path)
	}
	for i, item := range items {
		ends, err := c.step(item, fmt.Sprintf("%s[%d]", path, i), after, depth)
		if err != nil {
			return nil, err
		}
		last = append(last, ends...)
	}
	return last, nil
}

func (c *compiler) step(s step, path string, after []int, depth int) (last []int, err error) {
	switch {
	case s.Type != stepTask && s.Type != stepParallel && s.Type != stepChain:
		return nil, fmt.Errorf("%s.type must be %q, %q or %q", path, stepTask, stepParallel, stepChain)
	case s.Type != stepTask && s.Task != "", s.Type != stepParallel && len(s.Items) > 0, s.Type != stepChain && len(s.Steps) > 0:
		return nil, fmt.Errorf("%s has a member of another type of step: a task has task, a parallel group has items, and a chain has steps", path)
	case s.Type == stepTask:
		return c.task(s, path, after)
	case depth == maxNesting:
		return nil, fmt.Errorf("%s is a group inside %d others, where only tasks may be", path, maxNesting)
	case s.Type == stepParallel:
		return c.branches(s.Items, path+".items", after, depth+1)
	}
	return c.sequence(s.Steps, path+".steps", after, depth+1)
}

func (c *compiler) task(s step, path string, after []int) (last []int, err error) {
	if strings.TrimSpace(s.Task) == "" {
		return nil, fmt.Errorf("%s.task is empty, and must say what to do", path)
	}
	if len(c.tasks) == config.MaxPlanTasks {
		return nil, fmt.Errorf("a plan has at most %d tasks, so merge some or leave them for the next plan", config.MaxPlanTasks)
	}
	worker, err := c.find(s.Worker)
	if err != nil {
		return nil, fmt.Errorf("%s.worker: %w", path, err)
	}
	c.tasks = append(c.tasks, plannedTask{text: s.Task, worker: worker, dependsOn: after})
	return []int{len(c.tasks) - 1}, nil
}

// findWorker ignores case. A team with only the general worker gives it every task.
func (c *coordinator) findWorker(name string) (*config.Worker, error) {
	workers := c.team.Workers
	if len(workers) == 1 {
		return &workers[0], nil
	}
	var names []string
	for i := range workers {
		if strings.EqualFold(workers[i].Name, strings.TrimSpace(name)) {
			return &workers[i], nil
		}
		names = append(names, workers[i].Name)
	}
	return nil, fmt.Errorf("there is no worker %.80q; the workers are %s", name, strings.Join(names[1:], ", "))
}

// startedPlan is the plan of a routing call that has been accepted. It is not judged again, since the agent's file may
// have changed meanwhile. A task whose worker has gone fails when its turn comes.
func (c *coordinator) startedPlan(tool string, arguments json.RawMessage, request func() string) (*plan, error) {
	find := func(name string) (*config.Worker, error) {
		if found, err := c.findWorker(name); err == nil {
			return found, nil
		}
		return &config.Worker{Name: name, Agent: &config.Agent{ID: c.id + "/" + name}}, nil
	}
	if tool == planTool {
		return parsePlan(arguments, find)
	}
	return compile(wholeRequest(request()), find)
}

// decodeArguments words its errors for a model, which knows nothing of our types.
func decodeArguments(arguments json.RawMessage, into any) error {
	err := json.Unmarshal(arguments, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s; see the tool's schema", wrong.Field, wrong.Value)
	}
	return err
}
