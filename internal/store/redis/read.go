package redis

import (
	"context"
	"errors"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// Earlier stops at either limit, so that a long conversation does not hold Redis up.
const (
	earlierTasks = 64
	earlierBytes = 1 << 20
)

// Read implements store.Reader.
func (s *Store) Read(ctx context.Context, key task.Key) (*store.Record, error) {
	return s.run(ctx, readScript, s.shardOf(key), callerDigest(key.Caller), string(key.ID), 0).record(ctx, key.Caller)
}

// Load implements store.Reader.
func (s *Store) Load(ctx context.Context, key task.Key) (*store.Record, error) {
	return s.run(ctx, loadScript, s.shardOf(key), callerDigest(key.Caller), string(key.ID)).record(ctx, key.Caller)
}

// Blobs implements store.Reader.
func (s *Store) Blobs(ctx context.Context, key task.Key, names []string) ([][]byte, error) {
	arguments := []any{callerDigest(key.Caller), string(key.ID)}
	for _, name := range names {
		arguments = append(arguments, digest(name))
	}
	reply, err := s.run(ctx, blobsScript, s.shardOf(key), arguments...).row(ctx)
	if err != nil {
		return nil, err
	}
	found := make([][]byte, len(names))
	for i, value := range reply {
		if data, kept := value.(string); kept {
			found[i] = []byte(data)
		}
	}
	return found, nil
}

// Follow implements store.Reader.
func (s *Store) Follow(ctx context.Context, key task.Key, afterSeq int64) (*store.Record, error) {
	return s.run(ctx, readScript, s.shardOf(key), callerDigest(key.Caller), string(key.ID), afterSeq, s.replica).record(ctx, key.Caller)
}

// Earlier implements store.Reader.
func (s *Store) Earlier(ctx context.Context, key task.Key, before int) ([]*store.Record, error) {
	reply, err := s.run(ctx, earlierScript, s.shardOf(key), callerDigest(key.Caller), string(key.ID), before, earlierTasks, earlierBytes).row(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	records := make([]*store.Record, len(reply))
	for i := range records {
		if records[i], err = reply.row(i).record(key.Caller); err != nil {
			return nil, err
		}
	}
	return records, nil
}
