package turn

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

var (
	errBudgetSpent = errors.New("the task's budget is spent")
	errQuotaSpent  = errors.New("the caller's quota of tokens or dollars is spent")
)

// Spawn implements agent.Turn. The store has a child's step before it has the child, so that whoever ends the
// parent knows of every child.
func (t *Turn) Spawn(ctx context.Context, spawns []task.Spawn) error {
	recorded, started := task.Children(t.Steps()), t.Children()
	quotaSpent := t.Charge()
	allowance := t.allowanceFor(len(spawns), recorded)
	var specs []*Spec
	for i := range spawns {
		spawn := &spawns[i]
		same := func(child task.Child) bool { return child.Key == spawn.Key }
		if slices.ContainsFunc(started, same) {
			continue
		}
		child := task.Child{Key: spawn.Key, ID: t.request.ChildID(spawn.Key), Agent: spawn.Agent, Budget: spawn.Budget}
		if at := slices.IndexFunc(recorded, same); at >= 0 {
			child.Budget.Tasks = recorded[at].Budget.Tasks
		} else {
			child.Budget.Tasks = allowance.take()
			if err := t.begin(task.Step{Spawn: &child}, false); err != nil {
				return err
			}
		}
		started = append(started, child)
		spec, refusal := t.childSpec(spawn, &child)
		if refusal == nil && quotaSpent {
			refusal = errQuotaSpent
		}
		if refusal == nil {
			specs = append(specs, spec)
		} else if err := t.refuse(spawn.Key, refusal); err != nil {
			return err
		}
	}
	if err := cmp.Or(context.Cause(ctx), t.flush()); err != nil {
		return err
	}
	var admissions errgroup.Group
	for _, spec := range specs {
		admissions.Go(func() error { return t.admitChild(spec) })
	}
	err := admissions.Wait()
	if errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrUnavailable) {
		t.end(lostBy(err))
		return t.stopped()
	}
	t.family.unadmitted = nil
	return err
}

func (t *Turn) childSpec(spawn *task.Spawn, child *task.Child) (*Spec, error) {
	if spawn.Budget.Tokens < 0 || spawn.Budget.USD < 0 {
		return nil, errBudgetSpent
	}
	if child.Budget.Tasks == 0 {
		return nil, errTreeFull
	}
	message := &a2a.Message{
		ID: string(child.ID), ContextID: cmp.Or(spawn.ContextID, string(child.ID)), Role: a2a.MessageRoleUser, Parts: spawn.Parts,
	}
	worker, hops := t.runner.options.Agents.Find(spawn.Agent), t.request.Hops
	if worker == nil || worker.Info().Team != t.team() {
		var err error
		hops++
		worker, err = t.runner.options.Grant(t.request.Caller, spawn.Agent, hops, message)
		if err != nil {
			_, shown := wire.Classify(err)
			return nil, errors.New(shown)
		}
	}
	parent := &task.Parent{ID: t.request.ID, Agent: t.report.Agent, Slot: t.reservation.Slot(), Trace: traceOf(t.base), Budget: child.Budget}
	if spawn.Timeout > 0 && spawn.TimeoutCoversQuestions {
		parent.Deadline = time.Now().Add(spawn.Timeout).UnixMilli()
	} else {
		parent.TimeoutMillis = spawn.Timeout.Milliseconds()
	}
	return &Spec{Caller: t.request.Caller, Agent: worker, Header: t.request.Header, child: child, Prompt: &task.Prompt{
		Message: message, ContextID: message.ContextID, Metadata: spawn.Metadata, Hops: hops, Unattended: t.request.Unattended, Parent: parent,
		Files: spawn.Files,
	}}, nil
}

// team is the id of the agent whose members and blobs this turn may use.
func (t *Turn) team() string {
	if t.agent == nil {
		return t.report.Agent
	}
	return cmp.Or(t.agent.Info().Team, t.report.Agent)
}

func (t *Turn) refuse(key string, why error) error {
	return t.Record(task.Step{ChildEnd: &task.ChildEnd{
		Key: key, State: a2a.TaskStateFailed, Reason: task.NoTask, Error: "It could not be started: " + why.Error() + ".",
	}})
}

func (t *Turn) admitChild(spec *Spec) error {
	t.family.admitting.RLock()
	defer t.family.admitting.RUnlock()
	switch {
	case t.gate.in(over):
		return t.stopped()
	case t.request.Unstored:
		return t.startUnstoredChild(spec)
	}
	request := spec.admission()
	thread := task.Digest(spec.Prompt.ContextID)
	request.ID, request.Parent, request.Thread = spec.child.ID, t.journal.lease, binary.BigEndian.Uint64(thread[:])|1
	err := t.runner.startChild(t.base, spec, request)
	if errors.Is(err, store.ErrFull) {
		return t.refuse(spec.child.Key, errors.New("the session store has no more room for this tenant"))
	}
	return err
}

// startChild starts a turn of a child, unless its message has started one before. It counts with its root, so
// no limit refuses it.
func (r *Runner) startChild(ctx context.Context, spec *Spec, request *store.Admission) error {
	r.enter()
	reservation := r.options.Admission.Enqueue(spec.Message())
	request.Deferred = reservation.Waiting() != nil
	t := r.stage(ctx, spec, request)
	admitted, err := retryWhileAway(r.life, func() (store.Admitted, error) { return r.options.Store.Admit(ctx, request) })
	if err != nil || admitted.Seen != "" {
		reservation.Release(ctx, admission.Moved)
		r.leave(nil)
		return err
	}
	admitted.Queued = request.Deferred
	reservation.Memory.Force(follow.View(&t.feed, (*task.Log).Weight))
	r.launch(t, reservation, admitted, spec.Prompt.At, nil).Close()
	return nil
}
