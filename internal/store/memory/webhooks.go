package memory

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const hookBytes = 300

type hook struct {
	store.Hook
	due      time.Duration
	released bool
}

func (h *hook) bytes() int64 { return hookBytes + int64(len(h.ID)+len(h.State)) }

// withHooks runs a change on a task's hooks, and charges its conversation for the difference.
func (s *Store) withHooks(key task.Key, change func(hooks []*hook) ([]*hook, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entryLocked(key)
	if e == nil {
		return store.ErrNotFound
	}
	size := func(hooks []*hook) (bytes int64) {
		for _, h := range hooks {
			bytes += h.bytes()
		}
		return bytes
	}
	before := size(s.hooks[e])
	hooks, err := change(s.hooks[e])
	if err != nil {
		return err
	}
	if s.hooks[e] = hooks; len(hooks) == 0 {
		delete(s.hooks, e)
	}
	if grown := size(hooks) - before; grown != 0 {
		s.markBusyLocked(e.conversation)
		s.chargeLocked(e.conversation, grown)
		s.makeRoomLocked(key.Tenant, 0)
		s.markIdleLocked(e.conversation)
	}
	return nil
}

func (s *Store) dropHooksLocked(e *entry) {
	for _, h := range s.hooks[e] {
		delete(s.liveHooks, h)
	}
	delete(s.hooks, e)
}

func findHook(hooks []*hook, id string) (int, bool) {
	return slices.BinarySearchFunc(hooks, id, func(h *hook, id string) int { return cmp.Compare(h.ID, id) })
}

// PutHook implements store.Webhooks.
func (s *Store) PutHook(_ context.Context, added *store.Hook, lease time.Duration) error {
	return s.withHooks(added.Key, func(hooks []*hook) ([]*hook, error) {
		at, found := findHook(hooks, added.ID)
		if !found && len(hooks) >= store.MaxHooks {
			return nil, store.ErrTooManyHooks
		} else if !found {
			hooks = slices.Insert(hooks, at, &hook{})
		}
		*hooks[at] = hook{Hook: *added, due: s.now() + lease}
		s.liveHooks[hooks[at]] = struct{}{}
		return hooks, nil
	})
}

// Hooks implements store.Webhooks.
func (s *Store) Hooks(_ context.Context, key task.Key) (all []*store.Hook, err error) {
	err = s.withHooks(key, func(hooks []*hook) ([]*hook, error) {
		for _, h := range hooks {
			all = append(all, new(h.Hook))
		}
		return hooks, nil
	})
	return all, err
}

// DeleteHook implements store.Webhooks.
func (s *Store) DeleteHook(_ context.Context, key task.Key, id string) error {
	return s.withHooks(key, func(hooks []*hook) ([]*hook, error) {
		if at, found := findHook(hooks, id); found {
			delete(s.liveHooks, hooks[at])
			hooks = slices.Delete(hooks, at, at+1)
		}
		return hooks, nil
	})
}

// SaveHook implements store.Webhooks.
func (s *Store) SaveHook(_ context.Context, saved *store.Hook, dueIn time.Duration, release bool) error {
	err := s.withHooks(saved.Key, func(hooks []*hook) ([]*hook, error) {
		at, found := findHook(hooks, saved.ID)
		if !found || hooks[at].Token != saved.Token {
			return nil, store.ErrFenced
		}
		h := hooks[at]
		if h.State, h.due, h.released = saved.State, s.now()+dueIn, release; dueIn == store.Never {
			delete(s.liveHooks, h)
		}
		return hooks, nil
	})
	if err != nil {
		return store.ErrFenced
	}
	return nil
}

// WakeHooks implements store.Webhooks.
func (s *Store) WakeHooks(_ context.Context, key task.Key) error {
	return s.withHooks(key, func(hooks []*hook) ([]*hook, error) {
		for _, h := range hooks {
			if h.released {
				h.due = s.now()
			}
		}
		return hooks, nil
	})
}

// ClaimHooks implements store.Webhooks. It runs once a beat, and looks only at hooks with work left.
func (s *Store) ClaimHooks(_ context.Context, token uint64, limit int, lease time.Duration) (claimed []*store.Hook, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for h := range s.liveHooks {
		if len(claimed) == limit {
			break
		}
		if h.due <= now {
			h.Token, h.due, h.released = token, now+lease, false
			claimed = append(claimed, new(h.Hook))
		}
	}
	return claimed, nil
}
