package redis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/store"
)

// accountShard gives each account a hash tag of its own, so that they spread over a cluster.
func (s *Store) accountShard(account string) *shard {
	return newShard(s.options.Prefix, "q"+digest(account))
}

// meter runs an action of lua/quota.lua.
func (s *Store) meter(ctx context.Context, route route, account, action string, arguments ...any) (row, error) {
	return s.run(ctx, route, quotaScript, s.accountShard(account), append([]any{action, s.options.LeaseTTL.Milliseconds()}, arguments...)...).row(ctx)
}

// Reserve implements store.Quotas.
func (s *Store) Reserve(ctx context.Context, ticket store.Ticket, quota store.Quota) (store.Denial, error) {
	reply, err := s.meter(ctx, writing(store.TenantOf(ticket.Account), 0), ticket.Account, "reserve", ticket.Slot, ticket.Nonce, quota.PerMinute, quota.Concurrent)
	if err != nil {
		return store.Denial{}, err
	}
	return store.Denial{Limit: store.Limit(reply.number(0)), RetryAfter: time.Duration(reply.number(1)) * time.Second}, nil
}

// Refund implements store.Quotas.
func (s *Store) Refund(ctx context.Context, ticket store.Ticket) error {
	_, err := s.meter(ctx, writing(store.TenantOf(ticket.Account), 0), ticket.Account, "refund", ticket.Slot, ticket.Nonce)
	return err
}

// Hold implements store.Quotas.
func (s *Store) Hold(ctx context.Context, account string, slots []uint64) error {
	var errs []error
	for batch := range slices.Chunk(slots, 4*renewBatch) {
		arguments := make([]any, len(batch))
		for i, slot := range batch {
			arguments[i] = slot
		}
		_, err := s.meter(ctx, leasing(store.TenantOf(account)), account, "hold", arguments...)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// FreeSlot implements store.Quotas.
func (s *Store) FreeSlot(ctx context.Context, ticket store.Ticket) error {
	_, err := s.meter(ctx, writing(store.TenantOf(ticket.Account), 0), ticket.Account, "free_slot", ticket.Slot)
	return err
}

// Usage implements store.Quotas.
func (s *Store) Usage(ctx context.Context, account string) (store.Usage, error) {
	reply, err := s.meter(ctx, reading(store.TenantOf(account), 0), account, "usage")
	if err != nil {
		return store.Usage{}, err
	}
	return store.Usage{Turns: reply.number(0), Running: reply.number(1)}, nil
}
