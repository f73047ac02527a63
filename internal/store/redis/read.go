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

// fetch is a run of a script whose arguments start with a caller, a task id and a limit. In place of more
// bytes than the limit, the script replies with their number, or with an outline.
type fetch struct {
	store     *Store
	script    *script
	key       task.Key
	arguments []any
	// weighed is how many bytes the context's scale was told of.
	weighed int
	reply   pending
	// outline is set while the reply is to its command.
	outline *outline
}

func (s *Store) fetch(ctx context.Context, script *script, key task.Key, limit int, arguments ...any) *fetch {
	f := &fetch{store: s, script: script, key: key, arguments: append([]any{callerDigest(key.Caller), string(key.ID), nil}, arguments...)}
	f.ask(ctx, limit)
	return f
}

func (f *fetch) ask(ctx context.Context, limit int) {
	f.arguments[2] = limit
	f.reply = f.store.run(ctx, reading(f.key.Tenant, limit), f.script, f.store.shardOf(f.key), f.arguments...)
}

// advance weighs the reply. If its data was withheld, it asks again and returns nil.
func (f *fetch) advance(ctx context.Context) (row, error) {
	if f.outline != nil {
		return f.fill(ctx)
	}
	reply, err := f.reply.sized(ctx)
	if err != nil {
		return nil, err
	}
	if reply.size > f.weighed {
		if err := store.Weigh(ctx, reply.size-f.weighed); err != nil {
			return nil, err
		}
		f.weighed = reply.size
	}
	if reply.outline != nil {
		f.outline = reply.outline
		f.reply = f.outline.ask(ctx, f.store, reading(f.key.Tenant, reply.size), f.store.shardOf(f.key))
	} else if reply.found == nil {
		f.ask(ctx, reply.size+reply.size/8) // a running task grows meanwhile
	}
	return reply.found, nil
}

// fill takes the reply for an outline. If the log has changed, it asks the script again and returns nil.
func (f *fetch) fill(ctx context.Context) (row, error) {
	fields, err := f.reply.row(ctx)
	if err != nil {
		return nil, err
	}
	found := f.outline.fill(fields)
	if found == nil {
		f.outline = nil
		f.ask(ctx, smallBytes)
	}
	return found, nil
}

func (f *fetch) row(ctx context.Context) (found row, err error) {
	for found == nil && err == nil {
		found, err = f.advance(ctx)
	}
	return found, err
}

func (f *fetch) record(ctx context.Context) (*store.Record, error) {
	found, err := f.row(ctx)
	if err != nil {
		return nil, err
	}
	return found.row(0).record(f.key.Caller)
}

// Read implements store.Reader.
func (s *Store) Read(ctx context.Context, key task.Key) (*store.Record, error) {
	return s.fetch(ctx, readScript, key, smallBytes, false).record(ctx)
}

// Load implements store.Reader.
func (s *Store) Load(ctx context.Context, key task.Key) (*store.Record, error) {
	return s.fetch(ctx, readScript, key, smallBytes, true).record(ctx)
}

// Blobs implements store.Reader.
func (s *Store) Blobs(ctx context.Context, key task.Key, names []string) ([][]byte, error) {
	digests := make([]any, len(names))
	for i, name := range names {
		digests[i] = digest(name)
	}
	reply, err := s.fetch(ctx, blobsScript, key, smallBytes, digests...).row(ctx)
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
	return s.fetch(ctx, followScript, key, smallBytes, afterSeq, s.replica).record(ctx)
}

// Earlier implements store.Reader.
func (s *Store) Earlier(ctx context.Context, key task.Key, before int) ([]*store.Record, error) {
	reply, err := s.fetch(ctx, earlierScript, key, smallBytes, before, earlierTasks, earlierBytes).row(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	records := make([]*store.Record, len(reply))
	for i := range records {
		records[i], err = reply.row(i).record(key.Caller)
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}
