package llm

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/structured"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools/scratchpad"
	"github.com/aura-gateway/aura/internal/transcript"
)

// run is one turn in progress.
type run struct {
	*Agent
	turn    agent.Turn
	request *task.Request
	tools   turnTools
	// holding is the context in which sources keep their sessions for the turn.
	holding context.Context
	system  string
	// schemas are what the answer must satisfy.
	schemas []*structured.Schema
	// chat is never nil. reminded says that the model has been told once more to call one of its tools.
	chat     *task.Chat
	reminded bool

	transcript *transcript.Transcript
	// heldBytes is the size of the transcript that the turn's memory covers. Admission has counted promptBytes of it.
	heldBytes, promptBytes int
	// window is that of the model that was called last.
	window transcript.Window
	input  provider.Request
	// breakDue says that the next text follows that of an earlier model call, and shownBytes counts the
	// text of the call at hand.
	breakDue   bool
	shownBytes int
	// briefed says that the role has added to the system prompt.
	briefed bool
	// quotaSpent is as of this run's start, or its last model call or round.
	quotaSpent bool

	// questions are the calls that were waiting for approval when this turn's message came.
	questions []*call
	// finishing guards the progress and the transcript while tools run side by side.
	finishing sync.Mutex
	progress
}

func (r *run) loop(ctx context.Context) (task.Outcome, error) {
	if answered, err := r.prepare(ctx); answered || err != nil {
		return r.completed(false), err
	}
	for {
		if waiting, err := r.closeRound(ctx); err != nil {
			return task.Outcome{}, err
		} else if waiting {
			return r.awaitRound()
		}
		ask := r.nextReply
		if r.role.Steer != nil {
			ask = r.steeredReply
		}
		reply, err := ask(ctx)
		if err != nil {
			return task.Outcome{}, err
		}
		if answered, err := r.actOn(reply); answered || err != nil {
			return r.completed(reply.Truncated), err
		}
	}
}

// closeRound runs the calls that can run, and reports whether others are left waiting.
func (r *run) closeRound(ctx context.Context) (waiting bool, err error) {
	for {
		if err := r.runRound(ctx); err != nil {
			return false, err
		}
		undecided := r.undecided()
		if r.webhook == nil || len(undecided) == 0 {
			err := r.refer()
			return len(r.round) > 0, err
		}
		if err := r.askWebhook(ctx, undecided[:min(len(undecided), maxParallelCalls)]); err != nil {
			return false, err
		}
	}
}

// awaitRound ends a run whose open calls wait for children, approvers, a chat client or the caller.
func (r *run) awaitRound() (task.Outcome, error) {
	switch {
	case slices.ContainsFunc(r.open(), r.awaitsOthers):
		r.request.Memory.Force(r.promptBytes - r.heldBytes) // the next run builds its own transcript
		return task.Outcome{}, r.turn.Suspend()
	case slices.ContainsFunc(r.open(), r.isClients):
		return r.leaveToClient(), nil
	}
	return r.askApproval()
}

// actOn opens a round for a reply that asks for tools, and takes any other as the answer if it will do.
func (r *run) actOn(reply *provider.Reply) (answered bool, err error) {
	if len(reply.Message.Calls) > 0 && !r.toolsOff() {
		return false, cmp.Or(r.record(task.Step{Reply: r.plan(reply)}), r.noteDroppedReasoning(reply, 1))
	}
	answered, err = r.answer(reply)
	return answered, cmp.Or(err, r.noteDroppedReasoning(reply, 0))
}

// prepare brings the run to where the task stands, and reports whether that already has its answer.
func (r *run) prepare(ctx context.Context) (answered bool, err error) {
	prompt, resumed := r.request.Message, r.request.Recovered || r.request.FollowUp() || len(r.turn.Steps()) > 0
	if resumed {
		stored := r.turn.Task()
		prompt = stored.History[0]
		answered, err = r.restore(stored)
		if answered || err != nil {
			return answered, err
		}
	}
	err = r.gatherTools()
	if err != nil {
		return false, err
	}
	err = r.askForJSON()
	if err != nil {
		return false, err
	}
	err = r.followChat()
	if err != nil {
		return false, err
	}
	text := task.MessageText(prompt)
	r.window, r.promptBytes, r.heldBytes = r.models[0].window, len(text), len(text)
	r.transcript, err = transcript.Load(ctx, r.turn, text, r.window, transcript.Options{
		Agent: r.cfg.ID, SystemBytes: len(r.system) + len(r.chat.Instructions), ToolBytes: r.tools.size,
		ScratchpadBytes: r.tools.scratchpadSize, Grep: r.tools.scratchpadName("grep"), Describe: scratchpad.Describe, Modes: r.cfg.FileModes,
	})
	if err != nil || !resumed {
		return false, err
	}
	return false, r.resume(ctx)
}

func (r *run) completed(cutAtTokenLimit bool) task.Outcome {
	if r.stopped == "" {
		return task.Outcome{Truncated: cutAtTokenLimit}
	}
	return task.Outcome{Truncated: true, Metadata: map[string]any{"stopped_by": string(r.stopped)}}
}

// gatherTools decides what the model is offered in this turn, and says what is missing.
func (r *run) gatherTools() error {
	set, outages, err := r.toolbox.gather(r.holding, r.request)
	if err != nil {
		return err
	}
	r.tools, r.system = set, r.cfg.SystemPrompt
	if len(outages) == 0 {
		return nil
	}
	r.system += "\n\nSome of your tools are missing now. If the request needs them, say so and do not guess."
	for _, o := range outages {
		r.system += "\n" + o.reason
	}
	return r.showOutages(outages)
}
