package redis

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// A hook's id is the caller's text, and is part of a set's member and a JSON key.
var hookIDs = base64.RawURLEncoding

func (s *Store) onHooks(ctx context.Context, route route, script *script, action string, key task.Key, arguments ...any) (row, error) {
	return s.run(ctx, route, script, s.shardOf(key), append([]any{action, callerDigest(key.Caller), string(key.ID)}, arguments...)...).row(ctx)
}

func (s *Store) writeHook(ctx context.Context, need need, script *script, action string, hook *store.Hook, dueIn time.Duration, option any) error {
	millis := dueIn.Milliseconds()
	if dueIn == store.Never {
		millis = -1
	}
	_, err := s.grow(ctx, need, writing(hook.Tenant, len(hook.State)), script, s.shardOf(hook.Key), func(room bool) []any {
		return []any{
			action, callerDigest(hook.Caller), string(hook.Key.ID), hookIDs.EncodeToString([]byte(hook.ID)), hook.Token,
			ifRoom(room, hook.State), millis, option, room,
		}
	})
	return err
}

// PutHook implements store.Webhooks.
func (s *Store) PutHook(ctx context.Context, hook *store.Hook, lease time.Duration) error {
	return s.writeHook(ctx, toGoOn, hooksScript, "put", hook, lease, store.MaxHooks)
}

// SaveHook implements store.Webhooks.
func (s *Store) SaveHook(ctx context.Context, hook *store.Hook, dueIn time.Duration, release bool) error {
	return s.writeHook(ctx, unrefusable, hookWorkScript, "save", hook, dueIn, release)
}

// DeleteHook implements store.Webhooks.
func (s *Store) DeleteHook(ctx context.Context, key task.Key, id string) error {
	_, err := s.onHooks(ctx, writing(key.Tenant, 0), hookWorkScript, "delete", key, hookIDs.EncodeToString([]byte(id)))
	return err
}

// WakeHooks implements store.Webhooks.
func (s *Store) WakeHooks(ctx context.Context, key task.Key) error {
	_, err := s.onHooks(ctx, writing(key.Tenant, 0), hookWorkScript, "wake", key)
	return err
}

// Hooks implements store.Webhooks.
func (s *Store) Hooks(ctx context.Context, key task.Key) ([]*store.Hook, error) {
	reply, err := s.onHooks(ctx, reading(key.Tenant, smallBytes), hooksScript, "list", key)
	hooks := reply.hooks(0)
	slices.SortFunc(hooks, func(a, b *store.Hook) int { return cmp.Compare(a.ID, b.ID) })
	return hooks, err
}

// ClaimHooks implements store.Webhooks. With part of a cluster away it returns the hooks of the rest
// beside the error.
func (s *Store) ClaimHooks(ctx context.Context, token uint64, limit int, lease time.Duration) (claimed []*store.Hook, failure error) {
	share := (limit + len(s.shards) - 1) / len(s.shards)
	for _, p := range s.runEverywhere(ctx, writing(upkeep.tenant, smallBytes), hookWorkScript, "claim", token, share, lease.Milliseconds()) {
		reply, err := p.row(ctx)
		claimed, failure = append(claimed, reply.hooks(token)...), cmp.Or(failure, err)
	}
	return claimed, failure
}

func (r row) hooks(token uint64) (hooks []*store.Hook) {
	for i := range r {
		found := r.row(i)
		key, named := parseTaskName(found.text(0))
		if id, err := hookIDs.DecodeString(found.text(1)); named && err == nil {
			hooks = append(hooks, &store.Hook{Lease: store.Lease{Key: key, Token: token}, ID: string(id), State: found.text(2)})
		}
	}
	return hooks
}
