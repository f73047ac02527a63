package llm

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
)

// Role adapts the loop for a member of a team. The zero value is an agent that works alone. Its functions keep no
// state, since a task may go on at another replica.
type Role struct {
	// System returns the end of the system prompt. It is asked only in a run that calls the model.
	System func(ctx context.Context, request *task.Request) string
	// Brief returns a note that follows the prompt. It is asked once a task, and recorded.
	Brief func(ctx context.Context, turn agent.Turn) (string, error)
	// Steer says what becomes of each reply. With it set, the caller is shown no text but the answer.
	Steer func(ctx context.Context, draft Draft) (Move, error)
	// Rescue is given the error that would fail the task. It returns an answer to give instead, or an error.
	Rescue func(ctx context.Context, turn agent.Turn, cause error) (answer string, err error)
	// LastReport is as in agent.Reporter.
	LastReport func(shown *a2a.Task, children []task.Child) *a2a.TaskArtifactUpdateEvent
	// Tries is how often a model call is made while every model is unavailable.
	Tries int
	// MaxChildren, if set, replaces maxParallelCalls as the bound on children that are open at once.
	MaxChildren int
	// LastCall replaces the note of nudge_last_turn.
	LastCall string
	// From RepeatNudge equal calls with equal results the model is warned, and at RepeatLimit its tools stop. Zero is never.
	RepeatNudge, RepeatLimit int
	// LacksTools says that the agent has only some of its file's tools, so an approval pattern may well match none.
	LacksTools bool
}

// LastReport implements agent.Reporter.
func (a *Agent) LastReport(shown *a2a.Task, children []task.Child) *a2a.TaskArtifactUpdateEvent {
	if a.role.LastReport == nil {
		return nil
	}
	return a.role.LastReport(shown, children)
}

// Draft is a reply that has not been acted on.
type Draft struct {
	Turn  agent.Turn
	Reply *provider.Reply
	// Tools are those on offer, by the names that the model sees.
	Tools map[string]task.ToolRef
	// Stopped is set once the task runs no more tools.
	Stopped task.StopReason
	// Schema says that the answer must be JSON.
	Schema bool
}

// Move has at most one of Answer, Remind and Call. With none, the reply is acted on as it is.
type Move struct {
	// Answer ends the turn, and Truncated says that it was given before the work was done.
	Answer    string
	Truncated bool
	// Remind is sent back with the reply's text, and the model is asked again.
	Remind string
	// Call is made in place of the reply.
	Call *content.Call
}

// steeredReply is nextReply as the role would have it.
func (r *run) steeredReply(ctx context.Context) (*provider.Reply, error) {
	if err := r.brief(ctx); err != nil {
		return nil, err
	}
	for tries := 1; ; {
		reply, err := r.nextReply(ctx)
		failure, known := errors.AsType[*content.Failure](err)
		switch {
		case known && failure.Kind == content.Unavailable && failure.RetryAfter == 0 && tries < r.role.Tries && ctx.Err() == nil:
			tries++
			continue
		case known && failure.Kind == content.Empty:
			reply = &provider.Reply{}
		case err != nil:
			return nil, err
		case r.repairing: // the request had no tools, and asked for only the answer
			return reply, nil
		}
		move, err := r.role.Steer(ctx, Draft{Turn: r.turn, Reply: reply, Tools: r.tools.byName, Stopped: r.stopped, Schema: len(r.schemas) > 0})
		steered := *reply
		switch {
		case err != nil:
			return nil, err
		case move.Answer != "":
			steered.Message, steered.Truncated = content.Message{Role: content.Assistant, Text: move.Answer}, move.Truncated || reply.Truncated
		case move.Call != nil:
			steered.Message = content.Message{Role: content.Assistant, Text: reply.Message.Text, Calls: []content.Call{*move.Call}}
		case move.Remind != "":
			reminder := &task.Repair{Answer: reply.Message.Text, Request: move.Remind}
			if err := cmp.Or(r.noteDroppedReasoning(reply, 0), r.record(task.Step{Repair: reminder})); err != nil {
				return nil, err
			}
			continue
		}
		return &steered, nil
	}
}

// brief adds what the role has for the model, before a run's first call of it.
func (r *run) brief(ctx context.Context) error {
	if r.briefed {
		return nil
	}
	r.briefed = true
	if r.role.System != nil {
		added := r.role.System(r.holding, r.request)
		r.system += added
		r.transcript.GrowSystem(len(added))
	}
	if r.role.Brief == nil || slices.ContainsFunc(r.turn.Steps(), func(step task.Step) bool { return step.Brief != "" }) {
		return nil
	}
	note, err := r.role.Brief(ctx, r.turn)
	if err != nil {
		return err
	}
	return r.record(task.Step{Brief: note})
}

// rescue lets the role answer for a task that is failing. Such an answer could satisfy no schema.
func (r *run) rescue(ctx context.Context, cause error) (task.Outcome, error) {
	if r.role.Rescue == nil || r.cfg.OutputSchema != "" || r.request.OutputSchema != "" {
		return task.Outcome{}, cause
	}
	answer, err := r.role.Rescue(ctx, r.turn, cause)
	if err != nil {
		return task.Outcome{}, err
	}
	r.logger.WarnContext(ctx, "the task answers with what it had before it failed", "task", r.request.ID, "error", cause)
	return r.completed(true), r.showFinal(answer)
}
