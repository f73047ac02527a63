package memory

import (
	"context"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// Purge implements store.Oversight.
func (s *Store) Purge(_ context.Context, scope store.Scope) error {
	if scope.ContextID != "" {
		return nil
	}
	s.dropUserAccounts(scope)
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, row := range s.approverKeys.rows {
		if scope.HasCaller(task.Caller{Tenant: string(id.Tenant), User: string(row.User)}) {
			s.approverKeys.delete(id)
		}
	}
	return nil
}

func (q *quotas) dropUserAccounts(scope store.Scope) {
	prefix := store.UserAccount(scope.Caller)
	if scope.WholeTenant {
		prefix = scope.Tenant + "/"
	}
	q.quotaMu.Lock()
	defer q.quotaMu.Unlock()
	for key := range q.slots.rows {
		if strings.HasPrefix(string(key.Account), prefix) {
			q.slots.delete(key)
			delete(q.doubted, key)
		}
	}
	for account := range q.meters.rows {
		if strings.HasPrefix(string(account), prefix) {
			q.meters.delete(account)
		}
	}
}

// ErasedAt implements store.Oversight.
func (l *ledger) ErasedAt(_ context.Context, callers []task.Caller) ([]time.Time, error) {
	l.ledgerMu.Lock()
	defer l.ledgerMu.Unlock()
	times := make([]time.Time, len(callers))
	for i := 0; i < len(callers) && len(l.erasures) > 0; i++ {
		times[i] = l.erasures[callers[i].Tenant]
		if own := l.erasures[store.UserAccount(callers[i])]; own.After(times[i]) {
			times[i] = own
		}
	}
	return times, nil
}
