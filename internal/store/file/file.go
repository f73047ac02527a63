// Package file keeps tasks in a folder, for one process, so that they survive a crash.
//
// It has no rules of its own. Package memory decides everything and says what to save; its comment explains how to
// save something new. This package gives it a disk, which is a bbolt file, and makes each change wait for its sync.
// The price is an index in memory, of about 800 bytes for each conversation, which is read at every start,
// after every page of the file has been checked.
package file

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/task"
)

// Options configure a Store. Zero fields take their defaults.
type Options = memory.DiskOptions

// Store is a store.Store in a folder.
type Store struct {
	*memory.Store
	engine   *engine
	scrubber scrubber
}

var _ store.Store = (*Store)(nil)

// Open opens the store in a folder, and makes both if they are missing. It fails if another process has it open.
func Open(dir string, options Options) (*Store, error) {
	if options.Logger == nil {
		options.Logger = slog.Default()
	}
	engine, err := openEngine(dir, options.Logger)
	if err != nil {
		return nil, fmt.Errorf("--data-dir %s: %w", dir, err)
	}
	rules, err := memory.Open(engine, options)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--data-dir %s: %w", dir, err), engine.release())
	}
	return &Store{Store: rules, engine: engine}, nil
}

// Backend is "file".
func (s *Store) Backend() string { return "file" }

// Close saves what is left, and lets another process open the folder.
func (s *Store) Close() error { return errors.Join(s.Store.Close(), s.engine.close()) }

// synced ends an operation that may have changed something. Even a repeat waits, as the first try may not be
// synced yet.
func (s *Store) synced(ctx context.Context, err error) error {
	if err == nil {
		return s.Sync(ctx)
	}
	// A disk that takes no writes has no room either, and that is the better explanation.
	if failure := s.Ping(ctx); failure != nil && errors.Is(err, store.ErrFull) {
		return failure
	}
	return err
}

// Admit implements store.Writer. Its sync also covers the Reserve before it, which therefore does not wait for one.
func (s *Store) Admit(ctx context.Context, admission *store.Admission) (store.Admitted, error) {
	admitted, err := s.Store.Admit(ctx, admission)
	if admission.LookupOnly && admitted.Seen == "" {
		return admitted, err
	}
	return admitted, s.synced(ctx, err)
}

// Write implements store.Writer.
func (s *Store) Write(ctx context.Context, write *store.Write) (bool, error) {
	watched, err := s.Store.Write(ctx, write)
	return watched, s.synced(ctx, err)
}

// RequestCancel implements store.Coordinator.
func (s *Store) RequestCancel(ctx context.Context, key task.Key) error {
	return s.synced(ctx, s.Store.RequestCancel(ctx, key))
}

// Claim implements store.Coordinator.
func (s *Store) Claim(ctx context.Context, lease store.Lease, force bool) (*store.Record, error) {
	record, err := s.Store.Claim(ctx, lease, force)
	return record, s.synced(ctx, err)
}

// FreeSlot implements store.Quotas.
func (s *Store) FreeSlot(ctx context.Context, ticket store.Ticket) error {
	return s.synced(ctx, s.Store.FreeSlot(ctx, ticket))
}

// Charge implements store.Ledger.
func (s *Store) Charge(ctx context.Context, charge *store.Charge) (store.Spent, error) {
	spent, err := s.Store.Charge(ctx, charge)
	return spent, s.synced(ctx, err)
}

// AnonymizeUsage implements store.Ledger.
func (s *Store) AnonymizeUsage(ctx context.Context, scope store.Scope) error {
	return s.synced(ctx, s.Store.AnonymizeUsage(ctx, scope))
}

// PutHook implements store.Webhooks.
func (s *Store) PutHook(ctx context.Context, hook *store.Hook, lease time.Duration) error {
	return s.synced(ctx, s.Store.PutHook(ctx, hook, lease))
}

// DeleteHook implements store.Webhooks.
func (s *Store) DeleteHook(ctx context.Context, key task.Key, id string) error {
	return s.synced(ctx, s.Store.DeleteHook(ctx, key, id))
}

// SaveHook implements store.Webhooks.
func (s *Store) SaveHook(ctx context.Context, hook *store.Hook, dueIn time.Duration, release bool) error {
	return s.synced(ctx, s.Store.SaveHook(ctx, hook, dueIn, release))
}

// WakeHooks implements store.Webhooks.
func (s *Store) WakeHooks(ctx context.Context, key task.Key) error {
	return s.synced(ctx, s.Store.WakeHooks(ctx, key))
}
