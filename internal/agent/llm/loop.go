package llm

import (
	"context"
	"fmt"
	"sync"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
)

// paragraphBreak separates the text of one model call from that of the next.
const paragraphBreak = "\n\n"

// run is one turn in progress.
type run struct {
	*modelAgent
	turn    agent.Turn
	request *task.Request
	tools   turnTools

	prompt      string
	earlier     []agent.Exchange
	haveEarlier bool
	input       provider.Request
	// breakDue says that the next text follows that of an earlier model call.
	breakDue bool

	// callIDs holds the ids in use, each with the last suffix that was tried on it.
	callIDs map[string]int
	// questions are the calls that were waiting for approval when this turn's message came.
	questions []*call
	// finishing orders the results of tools that run side by side.
	finishing sync.Mutex
	progress
}

func (r *run) loop(ctx context.Context) (task.Outcome, error) {
	resumed := r.request.Recovered || r.request.FollowUp
	if !resumed {
		r.prompt = task.MessageText(r.request.Message)
	} else if answered, err := r.restore(); answered || err != nil {
		return task.Outcome{}, err
	}
	if err := r.gatherTools(ctx); err != nil {
		return task.Outcome{}, err
	}
	if resumed {
		if err := r.resume(); err != nil {
			return task.Outcome{}, err
		}
	}

	for admitted := !resumed; ; admitted = false {
		if err := r.runRound(ctx); err != nil {
			return task.Outcome{}, err
		}
		if len(r.round) > 0 {
			return r.askApproval()
		}
		reply, err := r.callModel(ctx, admitted)
		if err != nil {
			return task.Outcome{}, err
		}
		if len(reply.Message.Calls) == 0 {
			return task.Outcome{Truncated: reply.Truncated}, r.showFinal(reply)
		}
		if limit := r.cfg.TurnDepth + 2; r.replies+1 >= limit {
			return task.Outcome{}, &content.Failure{Reason: fmt.Sprintf(
				"The model still asked for tools after %d calls, the most that turn_depth = %d allows.", limit, r.cfg.TurnDepth)}
		}
		if err := r.record(&checkpoint{Reply: r.plan(reply)}); err != nil {
			return task.Outcome{}, err
		}
	}
}

// callModel makes one model call. If admitted, the store already knows that it is about to start.
func (r *run) callModel(ctx context.Context, admitted bool) (*provider.Reply, error) {
	var err error
	if r.input.Messages, err = r.transcript(ctx); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if !admitted {
		if err := r.begin(&checkpoint{Model: true}); err != nil {
			return nil, err
		}
	}
	r.breakDue = len(r.texts) > 0
	inputBytes := len(r.input.System) + r.tools.size + r.stepsSize
	for i := range len(r.input.Messages) - len(r.steps) {
		inputBytes += len(r.input.Messages[i].Text)
	}
	r.turn.Expect(inputBytes)
	reply, err := r.model.Stream(r.turn.Settling(), &r.input, r.showText)
	if err != nil {
		return nil, err
	}
	if reply.Usage == (content.Usage{}) {
		reply.Usage = estimateUsage(inputBytes, &reply.Message)
	}
	r.turn.Spend(reply.Usage)
	return reply, nil
}

// estimateUsage stands in for a server that reports no counts, whose calls no quota would limit.
func estimateUsage(inputBytes int, reply *content.Message) content.Usage {
	return content.Usage{Input: int64(1 + inputBytes/agent.BytesPerToken), Output: int64(sizeOf(reply) / agent.BytesPerToken)}
}

func (r *run) showText(delta string) error {
	if r.breakDue && delta != "" {
		r.breakDue, delta = false, paragraphBreak+delta
	}
	return r.turn.Text(task.ResponseID, task.ResponseName, delta)
}

// gatherTools settles what the model is offered in this turn, and says what is missing.
func (r *run) gatherTools(ctx context.Context) error {
	set, outages, err := r.toolbox.gather(ctx, r.request)
	if err != nil {
		return err
	}
	r.tools, r.input.Tools, r.input.System = set, set.offered, r.cfg.SystemPrompt
	if len(outages) == 0 {
		return nil
	}
	r.input.System += "\n\nSome of your tools are missing now. If the request needs them, say so and do not guess."
	for _, o := range outages {
		r.input.System += "\n" + o.reason
	}
	return r.showOutages(outages)
}
