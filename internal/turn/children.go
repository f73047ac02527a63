package turn

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// family is what a turn knows of its children beside its steps. Only the goroutine that runs the turn uses seen and
// unadmitted.
type family struct {
	// admitting is read-locked while a child or an approval is being stored. The turn's end takes the write lock, so
	// that it finds all of them.
	admitting sync.RWMutex
	// seen has the children as they were last read.
	seen map[a2a.TaskID]*a2a.Task
	// unadmitted are those whose step was stored by a replica that then died before it admitted them.
	unadmitted []a2a.TaskID
}

// Children implements agent.Turn.
func (t *Turn) Children() []task.Child {
	return slices.DeleteFunc(task.Children(t.Steps()), func(child task.Child) bool {
		return child.End == nil && slices.Contains(t.family.unadmitted, child.ID)
	})
}

func (t *Turn) hasOpenChildren() bool { return len(task.OpenChildren(t.Steps())) > 0 }

// ReadChild implements agent.Turn.
func (t *Turn) ReadChild(ctx context.Context, id a2a.TaskID) (*a2a.Task, error) {
	if seen := t.family.seen[id]; seen != nil && seen.Status.State.Terminal() {
		return seen, nil
	}
	return t.readChild(ctx, id)
}

func (t *Turn) readChild(ctx context.Context, id a2a.TaskID) (*a2a.Task, error) {
	key := task.Key{Caller: t.request.Caller, ID: id}
	if t.request.Unstored {
		child, err := t.unstored.child(id)
		if err != nil {
			return nil, err
		}
		return follow.View(&child.feed, (*task.Log).Task), nil
	}
	if live := t.runner.Hub.JoinLive(key); live != nil {
		defer live.Close()
		return live.Task(), nil
	}
	read := t.scaleForReads()
	defer read.Drop()
	record, err := retryWhileAway(ctx, func() (*store.Record, error) { return t.runner.options.Store.Read(store.WithScale(ctx, read), key) })
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return task.Decode(record.Stored()).Task(), nil
}

// lookAtChildren reads the open children, shows what they have done, and records those that have ended.
func (t *Turn) lookAtChildren(open []task.Child) error {
	found := make([]*a2a.Task, len(open))
	var reads errgroup.Group
	for i, child := range open {
		reads.Go(func() (err error) {
			found[i], err = t.readChild(t.clock.working, child.ID)
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	t.family.seen, t.family.unadmitted = map[a2a.TaskID]*a2a.Task{}, nil
	for i, child := range open {
		t.family.seen[child.ID] = found[i]
	}
	if err := cmp.Or(t.withdrawStaleQuestion(), t.showChildren(found)); err != nil {
		return err
	}
	for i, child := range open {
		var end *task.ChildEnd
		switch {
		case found[i] == nil && !waitedFor(t.Steps(), child.ID):
			t.family.unadmitted = append(t.family.unadmitted, child.ID)
		case found[i] == nil: // it may have done work, so it is not started again
			end = &task.ChildEnd{Key: child.Key, State: a2a.TaskStateFailed, Reason: task.NoTask, Error: "The session store has lost its task."}
		case found[i].Status.State.Terminal():
			end = endOf(child, found[i])
		}
		if end == nil {
			continue
		}
		if err := t.Record(task.Step{ChildEnd: end}); err != nil {
			return err
		}
	}
	return nil
}

// waitedFor reports whether the task has been suspended since it spawned the child, which had then been admitted.
func waitedFor(steps []task.Step, id a2a.TaskID) bool {
	spawned := slices.IndexFunc(steps, func(step task.Step) bool { return step.Spawn != nil && step.Spawn.ID == id })
	return slices.ContainsFunc(steps[spawned:], func(step task.Step) bool { return step.Suspend != nil })
}

func endOf(child task.Child, ended *a2a.Task) *task.ChildEnd {
	below, _ := ended.Metadata[descendantsKey].(float64)
	end := &task.ChildEnd{Key: child.Key, State: ended.Status.State, Usage: task.UsageOf(ended.Metadata), Tasks: 1 + int(below)}
	if end.State != a2a.TaskStateCompleted {
		end.Reason, _ = ended.Metadata["reason"].(string)
		end.Error = task.MessageText(ended.Status.Message)
	}
	return end
}

// showChildren copies the parts of the children's tool calls that this task lacks. They take at most half of
// the output limit, so that they never cost the task its answer.
func (t *Turn) showChildren(children []*a2a.Task) error {
	shown := map[a2a.ArtifactID]*a2a.Artifact{}
	for _, artifact := range t.Task().Artifacts {
		shown[artifact.ID] = artifact
	}
	for _, child := range children {
		if child == nil {
			continue
		}
		for _, artifact := range child.Artifacts {
			update := copyOfCall(child, artifact, shown[artifact.ID])
			if update == nil || follow.View(&t.feed, (*task.Log).Size)+task.Weight(&a2a.Task{Artifacts: []*a2a.Artifact{update.Artifact}}) > t.runner.options.Limits.MaxOutputBytes/2 {
				continue
			}
			shown[artifact.ID] = update.Artifact
			if err := t.Artifact(update); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyOfCall returns nil unless the artifact is a tool call with more parts than its copy, which may be nil.
func copyOfCall(child *a2a.Task, artifact, shown *a2a.Artifact) *a2a.TaskArtifactUpdateEvent {
	if artifact.Metadata["type"] != task.ToolCallType {
		return nil
	}
	metadata := map[string]any{"task_id": string(child.ID), "agent": child.Metadata[task.AgentKey]}
	maps.Copy(metadata, artifact.Metadata) // a call of the child's own child keeps its name
	switch {
	case shown == nil:
		return &a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{ID: artifact.ID, Name: artifact.Name, Parts: artifact.Parts, Metadata: metadata}}
	case len(shown.Parts) < len(artifact.Parts) && shown.Metadata["task_id"] == metadata["task_id"]:
		return &a2a.TaskArtifactUpdateEvent{Append: true, Artifact: &a2a.Artifact{ID: artifact.ID, Name: artifact.Name, Parts: artifact.Parts[len(shown.Parts):]}}
	}
	return nil
}

// endChildren cancels the open children of a task that is about to finish, and counts what they used. It comes
// before the task's last write, so that a crash in between leaves no child without a parent.
func (t *Turn) endChildren() {
	if !t.hasOpenChildren() {
		return
	}
	t.family.admitting.Lock()
	defer t.family.admitting.Unlock()
	if t.leaseLost() { // they now work for another replica's turn
		return
	}
	var cancels sync.WaitGroup
	for _, child := range task.OpenChildren(t.Steps()) {
		cancels.Go(func() {
			end := &task.ChildEnd{Key: child.Key, State: a2a.TaskStateCanceled}
			if ended, err := t.cancelChild(child.ID); err == nil {
				end = endOf(child, ended)
			}
			t.addClosingStep(task.Step{ChildEnd: end})
		})
	}
	cancels.Wait()
	if reporter, reports := t.agent.(agent.Reporter); reports {
		t.logPanic("an agent's last report", func() {
			if update := reporter.LastReport(t.Task(), task.Children(t.Steps())); update != nil {
				t.feed.Update(func(log *task.Log) { log.AddArtifact(update) })
			}
		})
	}
}

// leaseLost is false for an unstored turn, which no other replica can take.
func (t *Turn) leaseLost() bool {
	if t.request.Unstored {
		return false
	}
	standings, err := retryWhileAway(t.runner.life, func() ([]store.Standing, error) {
		return t.runner.options.Store.Renew(t.base, []store.Lease{t.journal.lease})
	})
	return err != nil || standings[0].Lost
}

func (t *Turn) cancelChild(id a2a.TaskID) (*a2a.Task, error) {
	if t.request.Unstored {
		return t.unstored.cancel(t.base, id)
	}
	return retryWhileAway(t.runner.life, func() (*a2a.Task, error) {
		return t.runner.Cancel(t.base, task.Key{Caller: t.request.Caller, ID: id}, t.request.Header, nil)
	})
}
