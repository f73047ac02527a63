package llm

import (
	"cmp"
	"context"
	"slices"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// supervise lets the calls whose work is done by children start them, or finish.
func (r *run) supervise(ctx context.Context, calls []*call) error {
	if fresh := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return c.starts > 0 }); len(fresh) > 0 {
		if err := r.auditStarts(fresh); err != nil {
			return err
		}
		if err := r.record(task.Step{Run: indexesOf(fresh), ByChildren: true}); err != nil { // Spawn waits for the store
			return err
		}
	}
	for len(calls) > 0 {
		var spawns []task.Spawn
		for _, c := range calls {
			wanted, result, err := r.tools.find(c.ToolRef).Supervise(ctx, r.invocation(c), r.turn)
			if err == nil && result != nil {
				err = r.finish(c, *result)
			}
			if err != nil {
				return err
			}
			spawns = append(spawns, wanted...)
		}
		children := r.turn.Children()
		spawns = slices.DeleteFunc(spawns, func(spawn task.Spawn) bool {
			return slices.ContainsFunc(children, func(child task.Child) bool { return child.Key == spawn.Key })
		})
		spawns = spawns[:min(len(spawns), r.roomBeside(children))]
		promised := promisedTo(children)
		if len(spawns) == 0 || r.allPromised(promised) {
			return nil
		}
		r.shareBudget(spawns, promised)
		if err := r.turn.Spawn(ctx, spawns); err != nil {
			return err
		}
		// The calls are asked again, since a child that was refused has ended already.
		calls = slices.DeleteFunc(calls, func(c *call) bool { return c.result != nil })
	}
	return nil
}

// roomBeside is how many more children may start now. The others are asked for again when a child has ended.
func (r *run) roomBeside(children []task.Child) int {
	room := cmp.Or(r.role.MaxChildren, maxParallelCalls)
	for _, child := range children {
		if child.End == nil {
			room--
		}
	}
	return max(room, 0)
}

// supervised reports whether a call has started, and waits for its children.
func (r *run) supervised(c *call) bool {
	tool := r.tools.find(c.ToolRef)
	return c.starts > 0 && tool != nil && tool.Supervise != nil
}

// budget is the agent's, or less if the task's parent gave it less.
func (r *run) budget() task.Budget {
	budget := task.Budget{Tokens: r.cfg.MaxTaskTokens, USD: r.cfg.MaxTaskUSD}
	if parent := r.request.Parent; parent != nil {
		budget = task.Budget{Tokens: tighter(budget.Tokens, parent.Budget.Tokens), USD: tighter(budget.USD, parent.Budget.USD)}
	}
	return budget
}

// tighter is the lower of two limits, of which zero is none.
func tighter[N int64 | float64](a, b N) N {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// promisedTo adds up the budgets of the open children.
func promisedTo(children []task.Child) (promised task.Budget) {
	for _, child := range children {
		if child.End == nil {
			promised.Tokens, promised.USD = promised.Tokens+child.Budget.Tokens, promised.USD+child.Budget.USD
		}
	}
	return promised
}

// allPromised reports whether the open children hold nearly all of the budget that is left. A new child then waits
// for what they give back, since with the rest it could only wrap up.
func (r *run) allPromised(promised task.Budget) bool {
	budget := r.budget()
	return nearlyAll(promised.Tokens, budget.Tokens-r.usage.Total()) || nearlyAll(promised.USD, budget.USD-r.usage.USD)
}

func nearlyAll[N int64 | float64](part, whole N) bool {
	return part > 0 && whole > 0 && whole-part <= whole/100
}

// shareBudget divides among new children what the task has neither spent nor promised to its open ones.
func (r *run) shareBudget(spawns []task.Spawn, promised task.Budget) {
	const leastTokens, leastUSD = 1, 1e-9
	budget := r.budget()
	for i := range spawns {
		spawns[i].Budget = task.Budget{
			Tokens: shareOf(budget.Tokens, r.usage.Total(), promised.Tokens, len(spawns), leastTokens),
			USD:    shareOf(budget.USD, r.usage.USD, promised.USD, len(spawns), leastUSD),
		}
	}
}

func shareOf[N int64 | float64](limit, spent, promised N, among int, least N) N {
	switch {
	case limit == 0:
		return 0
	case spent >= limit:
		return -1
	}
	return max((limit-spent-promised)/N(among), least)
}

func (r *run) invocation(c *call) tools.Invocation {
	return tools.Invocation{Request: r.request, ID: c.ID, Arguments: c.made.Arguments, Session: c.session, Beside: c.beside, Link: c.link}
}
