package turn

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// Turn is one message being worked on by this replica. It implements agent.Turn.
type Turn struct {
	// feed's lock also guards the fields from over to writing.
	feed
	runner  *Runner
	agent   agent.Agent
	request task.Request
	report  Report
	// ordinal counts the conversation's earlier tasks. An unstored turn brings its own in earlier.
	ordinal int
	earlier []agent.Exchange
	pinned  bool
	ended   func()

	// base carries values and never ends. working ends at the turn timeout, and settling after it.
	base, working, settling   context.Context
	stopWorking, stopSettling context.CancelCauseFunc

	over       atomic.Bool
	startedAt  time.Time
	deadline   *time.Timer
	flushTimer *time.Timer
	flushDelay time.Duration
	flushDue   bool
	watched    bool
	unspent    unspent
	runnable   signal
	leaving    signal

	// journal belongs to whoever set writing, which may be for as long as the store is away.
	writing bool
	written sync.Cond
	journal journal
	polling atomic.Bool
}

// signal is a channel that is closed once, and made only if someone asks for it.
type signal struct {
	raised  bool
	channel chan struct{}
}

func (s *signal) waitLocked() <-chan struct{} {
	if s.channel == nil {
		if s.channel = make(chan struct{}); s.raised {
			close(s.channel)
		}
	}
	return s.channel
}

func (s *signal) raiseLocked() {
	if !s.raised && s.channel != nil {
		close(s.channel)
	}
	s.raised = true
}

func (r *Runner) newTurn(ctx context.Context, worker agent.Agent, agentID string, log *task.Log, j journal) *Turn {
	prompt := log.Prompt()
	t := &Turn{runner: r, agent: worker, journal: j, pinned: prompt.Pinned, base: context.WithoutCancel(ctx)}
	t.log, t.written.L = log, &t.mu
	t.request = task.Request{
		Key:                 j.lease.Key,
		ContextID:           prompt.ContextID,
		Message:             prompt.Message,
		FollowUp:            log.FollowUp(),
		Metadata:            prompt.Metadata,
		AcceptedOutputModes: prompt.AcceptedOutputModes,
		Hops:                prompt.Hops,
		Unattended:          prompt.Unattended,
		Delegate:            t.delegate,
	}
	t.report = Report{Request: &t.request, Agent: agentID, Stored: j.store != nil, turn: t}
	return t
}

func (t *Turn) delegate(ctx context.Context, agentID string, message *a2a.Message) (*a2a.Task, error) {
	return t.runner.options.Delegate(ctx, &t.request, agentID, message)
}

// open makes the turn live. From here on it must end.
func (t *Turn) open() {
	t.report.Began = time.Now()
	for _, observer := range t.runner.options.Observers {
		t.base = observer.TurnStarted(t.base, &t.report)
	}
	t.working, t.stopWorking = context.WithCancelCause(t.base)
	t.settling, t.stopSettling = context.WithCancelCause(t.base)
	t.runner.register(t)
}

func (t *Turn) run() {
	defer func() {
		if value := recover(); value != nil {
			t.end(failure(fmt.Errorf("panic: %v\n%s", value, debug.Stack())))
		}
	}()
	if err := t.awaitStart(); err != nil {
		t.end(t.conclude(task.Outcome{}, err))
		return
	}
	t.end(t.conclude(t.agent.Run(t.working, t)))
}

// awaitStart waits out the conversation's queue, and starts the clock.
func (t *Turn) awaitStart() error {
	t.mu.Lock()
	queued := t.startedAt.IsZero()
	t.mu.Unlock()
	if queued {
		if err := t.awaitQueue(); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over.Load() {
		return task.ErrAbandoned
	}
	left := time.Until(t.startedAt.Add(t.runner.options.Limits.Timeout))
	if left <= 0 { // it ran out between replicas
		t.stopWorking(task.ErrTimedOut)
	}
	t.deadline = time.AfterFunc(left, t.timeUp)
	return nil
}

func (t *Turn) awaitQueue() error {
	t.mu.Lock()
	runnable, leaving := t.runnable.waitLocked(), t.leaving.waitLocked()
	t.mu.Unlock()
	t.poll() // its wake may have come before the turn was registered
	select {
	case <-runnable:
	case <-leaving:
		return agent.ErrHandover
	case <-t.working.Done():
		return context.Cause(t.working)
	}
	if t.runner.closing.Load() { // the turn before it was just cut off, and this one is next
		return task.ErrAbandoned
	}
	return t.flush(true)
}

// timeUp tells the agent to stop, and gives it the settle time to do so.
func (t *Turn) timeUp() {
	t.stopWorking(task.ErrTimedOut)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.over.Load() {
		t.deadline = time.AfterFunc(t.runner.options.Limits.Settle, func() { t.end(t.timedOut()) })
	}
}

// conclude turns what Run returned into an ending.
func (t *Turn) conclude(outcome task.Outcome, err error) ending {
	answered := err == nil && (outcome.State == "" || outcome.State == a2a.TaskStateCompleted || task.Parked(outcome.State))
	switch {
	case errors.Is(err, agent.ErrHandover):
		return handedOver
	case errors.Is(err, task.ErrAbandoned) && t.runner.closing.Load():
		return t.runner.lastResort(t)
	case !answered && errors.Is(context.Cause(t.working), task.ErrTimedOut):
		return t.timedOut()
	case err != nil:
		return failure(err)
	case !answered && !outcome.State.Terminal():
		return failure(fmt.Errorf("the agent stopped in state %s", outcome.State))
	case task.Parked(outcome.State) && t.request.Unattended:
		return failure(&content.Failure{Reason: "The agent needs more input, and nobody can be asked for it here."})
	default:
		return settled(outcome)
	}
}
