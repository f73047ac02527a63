package main

import (
	"context"
	"slices"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
)

// memoryStore folds events into its tasks in place and shares their parts with everyone, so
// an event costs the same however long the task is.
type memoryStore struct {
	mu    sync.Mutex
	tasks map[a2a.TaskID]*taskstore.StoredTask
}

func newMemoryStore() *memoryStore {
	return &memoryStore{tasks: map[a2a.TaskID]*taskstore.StoredTask{}}
}

func (s *memoryStore) Create(_ context.Context, task *a2a.Task) (taskstore.TaskVersion, error) {
	own := *task
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks[task.ID] = &taskstore.StoredTask{Task: &own, Version: 1}
	return 1, nil
}

func (s *memoryStore) Update(_ context.Context, update *taskstore.UpdateRequest) (taskstore.TaskVersion, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.tasks[update.Task.ID]
	if stored == nil {
		return 0, a2a.ErrTaskNotFound
	}
	if stored.Version != update.PrevVersion {
		return 0, taskstore.ErrConcurrentModification
	}
	fold(stored.Task, update.Event)
	stored.Version++
	return stored.Version, nil
}

func (s *memoryStore) Get(_ context.Context, id a2a.TaskID) (*taskstore.StoredTask, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.tasks[id]
	if stored == nil {
		return nil, a2a.ErrTaskNotFound
	}
	task := *stored.Task
	if !task.Status.State.Terminal() {
		// A running task's artifacts are still growing.
		task.Artifacts = nil
		for _, artifact := range stored.Task.Artifacts {
			task.Artifacts = append(task.Artifacts, new(*artifact))
		}
	}
	return &taskstore.StoredTask{Task: &task, Version: stored.Version}, nil
}

// List is left to the SDK's own store, which is what the list row measures.
func (s *memoryStore) List(context.Context, *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	return nil, a2a.ErrUnsupportedOperation
}

func (s *memoryStore) forget(id a2a.TaskID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tasks, id)
}

func fold(task *a2a.Task, event a2a.Event) {
	switch event := event.(type) {
	case *a2a.Task:
		*task = *event
	case *a2a.TaskStatusUpdateEvent:
		task.Status = event.Status
	case *a2a.TaskArtifactUpdateEvent:
		i := slices.IndexFunc(task.Artifacts, func(a *a2a.Artifact) bool { return a.ID == event.Artifact.ID })
		switch {
		case i < 0:
			task.Artifacts = append(task.Artifacts, new(*event.Artifact))
		case event.Append:
			task.Artifacts[i].Parts = append(task.Artifacts[i].Parts, event.Artifact.Parts...)
		default:
			task.Artifacts[i] = new(*event.Artifact)
		}
	}
}
