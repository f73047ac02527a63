package llm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/panics"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/wire"
)

// maxParallelCalls run together as one step. More wait for the next step, since none may begin while
// another is in flight.
const maxParallelCalls = 8

const malformedNote = "The arguments were not a valid JSON object, so the tool did not run."

// plan gives each of a reply's calls its tool and an id of its own.
func (r *run) plan(reply *provider.Reply) *task.Reply {
	planned := &task.Reply{Message: reply.Message}
	for _, made := range reply.Message.Calls {
		ref, known := r.tools.byName[made.Name]
		if !known && r.transcript.OffersScratchpad() {
			ref = r.tools.scratchpadByName[made.Name]
		}
		id := made.ID
		if r.request.Parent != nil { // its calls are shown and approved on the root, beside those of other children
			id = fmt.Sprintf("child%d_%s", r.request.Ordinal, id)
		}
		planned.Targets = append(planned.Targets, task.Target{ID: r.uniqueID(id), ToolRef: r.targetOf(made, ref)})
	}
	return planned
}

// runRound gets a result for every open call, except those that must wait for children or for approval.
func (r *run) runRound(ctx context.Context) error {
	if len(r.round) == 0 {
		return nil
	}
	if err := r.checkLimits(); err != nil {
		return err
	}
	var runnable, supervised []*call
	for _, c := range r.open() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := r.showCall(c)
		switch refusal := r.refusal(c); {
		case err != nil:
		case r.supervised(c):
			supervised = append(supervised, c)
		case c.link != nil:
			runnable = append(runnable, c)
		case refusal != "":
			err = r.finish(c, tools.Result{Text: refusal, IsError: true})
		case r.isClients(c):
		case c.scratchpadTool() != nil:
			err = r.readScratchpad(ctx, c)
		case !c.approved && r.needsApproval(c):
		case r.tools.find(c.ToolRef).Supervise != nil:
			supervised = append(supervised, c)
		default:
			runnable = append(runnable, c)
		}
		if err != nil {
			return err
		}
	}
	if err := r.supervise(ctx, supervised); err != nil {
		return err
	}
	for step := range slices.Chunk(runnable, maxParallelCalls) {
		if err := r.begin(task.Step{Run: indexesOf(step)}); err != nil {
			return err
		}
		if err := r.auditStarts(step); err != nil { // second, since a turn that moves instead starts them elsewhere
			return err
		}
		invocations := make([]tools.Invocation, len(step)) // made first, since a result can change a call's session
		for i, c := range step {
			invocations[i] = r.invocation(c)
		}
		if err := sideBySide(len(step), func(i int) error { return r.runCall(ctx, step[i], invocations[i]) }); err != nil {
			return err
		}
		if r.stopped == task.StopRepeats {
			return r.runRound(ctx) // to refuse the calls that are left
		}
	}
	return nil
}

// refusal is what the model is told of a call that cannot run, and empty for one that can.
func (r *run) refusal(c *call) string {
	switch {
	case r.isClients(c): // no limit stops it, since the turn ends with it
		return r.clientRefusal(c)
	case r.stopped != "":
		return "The tool did not run. " + r.wrapUpRequest()
	case c.Tool == "":
		return fmt.Sprintf("There is no tool named %q.", c.made.Name)
	case c.made.Malformed:
		return malformedNote
	case r.hidesArguments(c):
		return hidesArgumentsNote
	case c.scratchpadTool() != nil:
		return ""
	case r.request.Unattended && r.callerDecides() && !c.approved && c.referral == "" && r.needsApproval(c):
		return "This tool needs a person's approval, and nobody can be asked in this conversation, so it did not run."
	case c.asked && !c.approved:
		return "" // its server may be back by the time that the answer comes
	case r.tools.find(c.ToolRef) == nil:
		return "The tool is no longer available, so it did not run."
	case r.exclusive(c) && slices.IndexFunc(r.round, r.exclusive) < c.index:
		return "An earlier call of this reply has already made the decision, so the tool did not run."
	}
	return ""
}

func (r *run) exclusive(c *call) bool {
	tool := r.tools.find(c.ToolRef)
	return tool != nil && tool.Exclusive
}

func (r *run) runCall(ctx context.Context, c *call, invocation tools.Invocation) error {
	tool := r.tools.find(c.ToolRef)
	if prober := r.prober(c); prober != nil {
		tool, invocation.Probe, invocation.Leaving = prober, tool, r.turn.Leaving()
	}
	if tool.Peer != nil {
		return r.callPeer(ctx, c, tool, invocation)
	}
	result := tool.Call(ctx, invocation)
	if err := r.recordUsage(result.Usage); err != nil {
		return err
	}
	if result.IsError && ctx.Err() != nil {
		return context.Cause(ctx) // we cut it off, so it stays in doubt
	}
	return r.finish(c, result)
}

func (r *run) recordUsage(used *task.ModelUsage) error {
	if used == nil {
		return nil
	}
	r.finishing.Lock()
	defer r.finishing.Unlock()
	return r.record(task.Step{Usage: used})
}

func (r *run) finish(c *call, result tools.Result) error {
	r.auditResult(c, result)
	if c.waits {
		r.turn.CountApproval(task.ApprovalWithdrawn, time.Time{})
	}
	r.finishing.Lock()
	defer r.finishing.Unlock()
	text := wire.ValidText(result.Text) // or a step would be stored as other text than was shown
	var kept *task.ToolResult
	var blobs []content.Blob
	if c.scratchpadTool() != nil { // it was read to fit
		kept, blobs = r.transcript.Whole(c.index, text)
	} else {
		kept, blobs = r.transcript.Fit(r.window, c.index, text, r.threshold(c, result))
	}
	blobs = append(blobs, r.transcript.AddMedia(r.window, kept, result.Media)...)
	kept.IsError, kept.Session = result.IsError, result.Session
	if err := r.countRepeat(c, result, kept); err != nil {
		return err
	}
	if r.stopped != "" && r.supervised(c) { // it was under way at the stop, so no refusal has said this
		kept.Note = "[" + r.wrapUpRequest() + "]"
	}
	if r.unanswered == 1 {
		note, err := r.closingNote()
		if err != nil {
			return err
		}
		kept.Note += note
	}
	if err := r.record(task.Step{Result: kept}, blobs...); err != nil {
		return err
	}
	return r.showCall(c)
}

// sideBySide runs n jobs at once and waits for all of them. A panic becomes its job's error.
func sideBySide(n int, job func(i int) error) error {
	guarded := func(i int) error { return panics.Catch(func() error { return job(i) }) }
	if n == 1 {
		return guarded(0)
	}
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return guarded(i) })
	}
	return group.Wait()
}
