package redis

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
)

// smallFollowUp is the most that a follow-up may carry and still pass when there is no room, as a denial must.
const smallFollowUp = 4 << 10

var dispositions = [...]any{store.Keep: "keep", store.Release: "release", store.Park: "park", store.Finish: "finish"}

// Admit implements store.Writer.
func (s *Store) Admit(ctx context.Context, a *store.Admission) (store.Admitted, error) {
	maxQueued := -1
	if a.Ordered {
		maxQueued = max(a.MaxQueued, 0)
	}
	script, chunk := admitScript, a.Chunk
	if a.LookupOnly {
		chunk = nil
	} else if a.AfterSeq > 0 && len(chunk) <= smallFollowUp {
		script = answerScript
	}
	reply, err := s.run(ctx, writing(a.Tenant, len(chunk)), script, s.shardOf(a.Key),
		callerDigest(a.Caller), string(a.ID), a.Token, digest(a.MessageID), base64.RawURLEncoding.EncodeToString(a.Fingerprint[:]),
		string(a.Supersedes), a.LookupOnly, a.AfterSeq, a.Agent, maxQueued, store.Millis(a.At), chunk,
		callerName(a.Caller), s.replica, s.options.LeaseTTL.Milliseconds()).row(ctx)
	switch {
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
	script, bytes := lastWriteScript, len(w.Chunk)+len(w.Steps)
	if w.Then == store.Keep {
		script = writeScript
	}
	for _, blob := range w.Blobs {
		arguments = append(arguments, digest(blob.Name), blob.Data)
		bytes += len(blob.Data)
	}
	watched, err := s.run(ctx, writing(w.Tenant, bytes), script, s.shardOf(w.Key), arguments...).wait(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return false, store.ErrFenced
	}
	return watched == int64(1), err
}
