package mcp

import (
	"context"
	"sync"
)

// enter takes a place in a channel that serves as a lock.
func enter(ctx context.Context, lock chan<- struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// tenantQueues let one waiter of each tenant compete for something, while the rest wait behind it in order.
type tenantQueues struct{ locks sync.Map }

// atFront runs compete once the caller is first among its tenant's.
func (q *tenantQueues) atFront(ctx context.Context, tenant string, compete func() error) error {
	found, _ := q.locks.LoadOrStore(tenant, make(chan struct{}, 1))
	lock := found.(chan struct{})
	if err := enter(ctx, lock); err != nil {
		return err
	}
	defer func() { <-lock }()
	return compete()
}
