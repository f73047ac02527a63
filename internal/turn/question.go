package turn

import (
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// A child's question is asked on its parent, and so on up to the root, one at a time. The answer goes back down as
// a follow-up to the child. An answer only ever reaches the question that was being shown when it came.

// lastAsk returns the task's latest Ask and the turn that it was made in.
func lastAsk(steps []task.Step) (*task.Ask, int) {
	for _, step := range slices.Backward(steps) {
		if step.Ask != nil {
			return step.Ask, step.Turn
		}
	}
	return nil, 0
}

func questionID(status a2a.TaskStatus) string {
	if status.Message == nil {
		return ""
	}
	return status.Message.ID
}

// stillAsks reports whether a task, which may be nil, waits for the answer to that question.
func stillAsks(waiting *a2a.Task, question string) bool {
	return waiting != nil && task.Parked(waiting.Status.State) && questionID(waiting.Status) == question
}

// asking reports whether the task is showing a child's question, though this replica holds it.
func (t *Turn) asking() bool { return task.Parked(follow.View(&t.feed, (*task.Log).Status).State) }

// withdrawStaleQuestion sets the task working again if its child no longer waits for the answer.
func (t *Turn) withdrawStaleQuestion() error {
	if ask, _ := lastAsk(t.Steps()); ask == nil || ask.Child == "" || !t.asking() || stillAsks(t.family.seen[ask.Child], ask.Question) {
		return nil
	}
	return t.withdrawQuestion()
}

// withdrawQuestion sets the task working with no follow-up. If it was parked its timeout starts afresh, as with one.
func (t *Turn) withdrawQuestion() error {
	parked := t.asking()
	if err := t.Progress(nil, nil); err != nil || !parked {
		return err
	}
	t.feed.Update(func(*task.Log) { t.journal.news = t.request.Parent != nil })
	if err := t.flushStarting(now()); err != nil {
		return err
	}
	t.startClock(now())
	t.resumeParent() // it may be showing this question
	return t.setDeadline(t.timeLeft())
}

// askForChild returns the outcome that puts a child's question to the caller, or nil if no child has one.
func (t *Turn) askForChild() (*task.Outcome, error) {
	open := task.OpenChildren(t.Steps())
	last, lastTurn := lastAsk(t.Steps())
	if last != nil { // an answer that decided nothing is followed by the same child's question
		if at := slices.IndexFunc(open, func(child task.Child) bool { return child.ID == last.Child }); at > 0 {
			open[0], open[at] = open[at], open[0]
		}
	}
	for _, child := range open {
		waiting := t.family.seen[child.ID]
		if waiting == nil || !task.Parked(waiting.Status.State) || task.AwaitsApprovers(waiting.Status) && !t.showsApprovals() {
			continue
		}
		// Only the root knows which questions its caller was shown.
		replaces := t.request.Parent == nil && last != nil && lastTurn == t.request.Turn
		ask := &task.Ask{Child: child.ID, Question: questionID(waiting.Status), Replaces: replaces}
		outcome := &task.Outcome{State: waiting.Status.State, Wait: suspendedPoll}
		if asked := waiting.Status.Message; asked != nil {
			outcome.Message = &a2a.Message{ID: asked.ID, Parts: asked.Parts, Metadata: map[string]any{"task_id": string(child.ID), "agent": child.Agent}}
			maps.Copy(outcome.Message.Metadata, asked.Metadata)
		}
		return outcome, t.Record(task.Step{Ask: ask})
	}
	return nil, nil
}

// passAnswerDown gives the turn's message to the child whose question it answers, if that still waits for it.
func (t *Turn) passAnswerDown() error {
	ask, askedIn := lastAsk(t.Steps())
	if ask == nil || ask.Child == "" || askedIn != t.request.Turn-1 || ask.Replaces && !task.NamesCalls(t.request.Message) {
		return nil
	}
	key := task.Key{Caller: t.request.Caller, ID: ask.Child}
	sum := task.Digest(string(key.ID), t.request.Message.ID) // so that a second try is a retry
	err := RetryWhileHeld(t.clock.working, func() (bool, error) {
		record, err := retryWhileAway(t.clock.working, func() (*store.Record, error) { return t.runner.options.Store.Load(t.clock.working, key) })
		if err != nil {
			return false, err
		}
		log := task.Decode(record.Stored())
		if log.Damage() != nil || !task.Parked(record.State) || questionID(log.Status()) != ask.Question {
			return false, store.ErrNotParked
		}
		worker := t.runner.options.Agents.Find(record.Agent)
		if worker == nil && t.runner.offeredElsewhere(record.Agent) { // the next answer may reach a replica that has it
			return false, store.ErrNotParked
		}
		if !t.mayStillUse(worker, log.FirstPrompt()) { // no answer could reach it
			_, err := t.cancelChild(key.ID)
			return false, err
		}
		prompt := *log.Prompt()
		prompt.Message = &a2a.Message{
			ID: hex.EncodeToString(sum[:16]), TaskID: key.ID, ContextID: prompt.ContextID, Role: a2a.MessageRoleUser,
			Parts: t.request.Message.Parts, Metadata: t.request.Message.Metadata,
		}
		spec := &Spec{Caller: key.Caller, Agent: worker, Prompt: &prompt, Header: t.request.Header, Parked: record, Log: log}
		err = t.runner.startChild(t.base, spec, spec.admission())
		return spec.Held(err), err
	})
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNotParked) { // the next look shows what became of it
		return nil
	}
	return err
}

// mayStillUse reports whether a child's agent, which is nil if it has gone, could be given the child's prompt now.
func (t *Turn) mayStillUse(worker agent.Agent, prompt *task.Prompt) bool {
	if worker == nil || worker.Info().Team == t.team() {
		return worker != nil
	}
	_, err := t.runner.options.Grant(t.request.Caller, worker.Info().ID, prompt.Hops, prompt.Message)
	return err == nil
}

// Held reports whether a follow-up was refused only because a replica had its task for a moment, to see to the
// task's children or approvals.
func (s *Spec) Held(refusal error) bool {
	return errors.Is(refusal, store.ErrNotParked) && s.Log != nil && task.Parked(s.Parked.State) && !s.Parked.CancelRequested &&
		waits(s.Log.Steps())
}

// RetryWhileHeld repeats a follow-up for as long as it reports Held, and a holder that died could be the cause.
func RetryWhileHeld(ctx context.Context, followUp func() (held bool, err error)) error {
	giveUp := time.Now().Add(2 * store.LeaseTTL)
	for pause := time.Millisecond; ; pause = min(2*pause, retryPause) {
		held, err := followUp()
		if !held || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
