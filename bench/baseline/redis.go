package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aevent"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"github.com/redis/go-redis/v9"
)

// The SDK reads a task back as it ends. Keeping it in memory this long saves those round trips.
const keepFinished = time.Second

// redisStore makes one append per event. It has no expiry, index, lease or wake-up to pay for.
type redisStore struct {
	*memoryStore
	client *redis.Client
}

func (s *redisStore) Create(ctx context.Context, task *a2a.Task) (taskstore.TaskVersion, error) {
	if err := s.append(ctx, task.ID, task); err != nil {
		return 0, err
	}
	return s.memoryStore.Create(ctx, task)
}

func (s *redisStore) Update(ctx context.Context, update *taskstore.UpdateRequest) (taskstore.TaskVersion, error) {
	if err := s.append(ctx, update.Task.ID, update.Event); err != nil {
		return 0, err
	}
	return s.memoryStore.Update(ctx, update)
}

func (s *redisStore) append(ctx context.Context, id a2a.TaskID, event a2a.Event) error {
	record, err := a2a.StreamResponse{Event: event}.MarshalJSON()
	if err != nil {
		return err
	}
	if a2aevent.IsFinal(event) {
		time.AfterFunc(keepFinished, func() { s.forget(id) })
	}
	return s.client.RPush(ctx, string(id), record).Err()
}

func (s *redisStore) Get(ctx context.Context, id a2a.TaskID) (*taskstore.StoredTask, error) {
	if stored, err := s.memoryStore.Get(ctx, id); !errors.Is(err, a2a.ErrTaskNotFound) {
		return stored, err
	}
	records, err := s.client.LRange(ctx, string(id), 0, -1).Result()
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, a2a.ErrTaskNotFound
	}
	task := &a2a.Task{}
	for _, record := range records {
		var decoded a2a.StreamResponse
		if err := json.Unmarshal([]byte(record), &decoded); err != nil {
			return nil, err
		}
		fold(task, decoded.Event)
	}
	return &taskstore.StoredTask{Task: task, Version: taskstore.TaskVersion(len(records))}, nil
}
