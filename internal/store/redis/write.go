package redis

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"
	goredis "github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/store"
)

var dispositions = [...]any{store.Keep: "keep", store.Release: "release", store.Park: "park", store.Finish: "finish"}

// Admit implements store.Writer.
func (s *Store) Admit(ctx context.Context, a *store.Admission) (store.Admitted, error) {
	maxQueued := -1
	if a.Ordered {
		maxQueued = max(a.MaxQueued, 0)
	}
	reply, err := s.run(ctx, admitScript, s.shardOf(a.Key),
		callerDigest(a.Caller), string(a.ID), a.Token, digest(a.MessageID), base64.RawURLEncoding.EncodeToString(a.Fingerprint[:]),
		string(a.Supersedes), a.LookupOnly, a.AfterSeq, a.Agent, maxQueued, store.Millis(a.At), a.Chunk,
		callerName(a.Caller), s.replica, s.options.LeaseTTL.Milliseconds()).row(ctx)
	switch {
	case goredis.IsOOMError(err):
		return store.Admitted{}, fmt.Errorf("%w: Redis has reached its maxmemory", store.ErrFull)
	case err != nil:
		return store.Admitted{}, err
	case reply.text(0) != "":
		return store.Admitted{Seen: a2a.TaskID(reply.text(0)), Changed: reply.number(1) == 1}, nil
	default:
		return store.Admitted{Queued: reply.number(1) == 1, Ordinal: int(reply.number(2))}, nil
	}
}

// Write implements store.Writer.
func (s *Store) Write(ctx context.Context, w *store.Write) (bool, error) {
	wait := w.Wait.Milliseconds()
	if w.Then == store.Finish {
		wait = s.recheckMillis()
	}
	arguments := []any{
		callerDigest(w.Caller), string(w.ID), w.Token, w.Seq, w.Whole, w.Chunk, w.Steps, string(w.State), store.Millis(w.At),
		store.Millis(w.StartedAt), dispositions[w.Then], wait, s.options.TaskTTL.Milliseconds(), w.MaxBlobBytes,
	}
	for _, blob := range w.Blobs {
		arguments = append(arguments, digest(blob.Name), blob.Data)
	}
	watched, err := s.run(ctx, writeScript, s.shardOf(w.Key), arguments...).wait(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return false, store.ErrFenced
	}
	return watched == int64(1), err
}
