package redis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/store"
)

// meter runs an action of lua/quota.lua. Each tenant has a hash tag of its own, so that tenants spread
// over a cluster.
func (s *Store) meter(ctx context.Context, route route, action string, arguments ...any) (row, error) {
	keys := newShard(s.options.Prefix, "q"+digest(route.tenant))
	return s.run(ctx, route, quotaScript, keys, append([]any{action, s.options.LeaseTTL.Milliseconds()}, arguments...)...).row(ctx)
}

// Reserve implements store.Quotas.
func (s *Store) Reserve(ctx context.Context, ticket store.Ticket, quota store.Quota) (store.Denial, error) {
	reply, err := s.meter(ctx, writing(ticket.Tenant, 0), "reserve", ticket.Slot, ticket.Nonce, quota.PerMinute, quota.Concurrent, quota.TokensPerDay)
	if err != nil {
		return store.Denial{}, err
	}
	return store.Denial{Limit: store.Limit(reply.number(0)), RetryAfter: time.Duration(reply.number(1)) * time.Second}, nil
}

// Refund implements store.Quotas.
func (s *Store) Refund(ctx context.Context, ticket store.Ticket) error {
	_, err := s.meter(ctx, writing(ticket.Tenant, 0), "refund", ticket.Slot, ticket.Nonce)
	return err
}

// Hold implements store.Quotas.
func (s *Store) Hold(ctx context.Context, tenant string, slots []uint64) error {
	var errs []error
	for batch := range slices.Chunk(slots, 4*renewBatch) {
		arguments := make([]any, len(batch))
		for i, slot := range batch {
			arguments[i] = slot
		}
		_, err := s.meter(ctx, leasing(tenant), "hold", arguments...)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Settle implements store.Quotas.
func (s *Store) Settle(ctx context.Context, ticket store.Ticket, tokens int64, goesOn bool) error {
	_, err := s.meter(ctx, writing(ticket.Tenant, 0), "settle", ticket.Slot, ticket.Nonce, tokens, goesOn)
	return err
}

// Usage implements store.Quotas.
func (s *Store) Usage(ctx context.Context, tenant string) (store.Usage, error) {
	reply, err := s.meter(ctx, reading(tenant, 0), "usage")
	if err != nil {
		return store.Usage{}, err
	}
	return store.Usage{Turns: reply.number(0), Running: reply.number(1), Tokens: reply.number(2)}, nil
}
