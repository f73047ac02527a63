package memory

import (
	"context"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

type approverKeyID struct {
	Tenant anyText `json:"tenant"`
	ID     string  `json:"id"`
}

type approverKeyRow struct {
	User anyText `json:"user"`
	Key  string  `json:"key"`
}

// ApproverKey implements store.ApproverKeys.
func (s *Store) ApproverKey(_ context.Context, approver task.Caller, fresh string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tenant, user := anyText(approver.Tenant), anyText(approver.User)
	for id, row := range s.approverKeys.rows {
		if id.Tenant == tenant && row.User == user {
			return row.Key, nil
		}
	}
	s.approverKeys.set(approverKeyID{tenant, store.KeyID(fresh)}, approverKeyRow{user, fresh})
	return fresh, nil
}

// FindApproverKey implements store.ApproverKeys.
func (s *Store) FindApproverKey(_ context.Context, tenant, id string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if row, found := s.approverKeys.rows[approverKeyID{anyText(tenant), id}]; found {
		return row.Key, nil
	}
	return "", store.ErrNotFound
}
