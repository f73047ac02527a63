package llm

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/tools"
)

// maxParallelCalls run together as one step. More wait for the next step, since a checkpoint
// cannot begin a step while another is in flight.
const maxParallelCalls = 8

// plan gives each of a reply's calls its tool and an id of its own.
func (r *run) plan(reply *provider.Reply) *plannedReply {
	planned := &plannedReply{Message: reply.Message, InputTokens: reply.Usage.Input, OutputTokens: reply.Usage.Output}
	for _, made := range reply.Message.Calls {
		planned.Targets = append(planned.Targets, target{ID: r.uniqueID(made.ID), toolRef: r.tools.byName[made.Name]})
	}
	return planned
}

// uniqueID claims an id that no other call of the task has.
func (r *run) uniqueID(wanted string) string {
	if r.callIDs == nil {
		r.callIDs = map[string]int{}
	}
	id := wanted
	for r.callIDs[id] > 0 {
		r.callIDs[wanted]++
		id = wanted + "_" + strconv.Itoa(r.callIDs[wanted])
	}
	r.callIDs[id] = 1
	return id
}

// runRound gets a result for every open call, except those that must wait for approval.
func (r *run) runRound(ctx context.Context) error {
	var runnable []*call
	for _, c := range r.open() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := r.showCall(c); err != nil {
			return err
		}
		if refusal := r.refusal(c); refusal != "" {
			if err := r.finish(c, tools.Result{Text: refusal, IsError: true}); err != nil {
				return err
			}
		} else if c.approved || !r.needsApproval(c) {
			runnable = append(runnable, c)
		}
	}
	for step := range slices.Chunk(runnable, maxParallelCalls) {
		if err := r.begin(&checkpoint{Start: indexesOf(step)}); err != nil {
			return err
		}
		if err := sideBySide(len(step), func(i int) error { return r.runCall(ctx, step[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// refusal is what the model is told of a call that cannot run, and empty for one that can.
func (r *run) refusal(c *call) string {
	switch {
	case c.Tool == "":
		return fmt.Sprintf("There is no tool named %q.", c.made.Name)
	case c.made.Malformed:
		return "The arguments were not a valid JSON object, so the tool did not run."
	case r.request.Unattended && r.needsApproval(c):
		return "This tool needs a person's approval, and nobody can be asked in this conversation, so it did not run."
	case c.asked && !c.approved:
		return "" // its server may be back by the time that the answer comes
	case r.tools.find(c.toolRef) == nil:
		return "The tool is no longer available, so it did not run."
	}
	return ""
}

func (r *run) runCall(ctx context.Context, c *call) error {
	result := r.tools.find(c.toolRef).Call(ctx, tools.Invocation{Request: r.request, ID: c.ID, Arguments: c.made.Arguments})
	if result.IsError && ctx.Err() != nil {
		return context.Cause(ctx) // we cut it off, so it stays in doubt
	}
	return r.finish(c, result)
}

func (r *run) finish(c *call, result tools.Result) error {
	r.finishing.Lock()
	defer r.finishing.Unlock()
	if err := r.record(&checkpoint{Result: &callResult{Call: c.index, Text: r.fitResult(result.Text), IsError: result.IsError}}); err != nil {
		return err
	}
	return r.showCall(c)
}

// sideBySide runs n jobs at once and waits for all of them. A panic becomes its job's error.
func sideBySide(n int, job func(i int) error) error {
	guarded := func(i int) (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
			}
		}()
		return job(i)
	}
	if n == 1 {
		return guarded(0)
	}
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return guarded(i) })
	}
	return group.Wait()
}
