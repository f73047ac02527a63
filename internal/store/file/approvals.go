package file

import (
	"context"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// PutApproval implements store.Approvals.
func (s *Store) PutApproval(ctx context.Context, approval *store.Approval, keep time.Duration) error {
	return s.synced(ctx, s.Store.PutApproval(ctx, approval, keep))
}

// ApproverKey implements store.ApproverKeys.
func (s *Store) ApproverKey(ctx context.Context, approver task.Caller, fresh string) (string, error) {
	key, err := s.Store.ApproverKey(ctx, approver, fresh)
	return key, s.synced(ctx, err)
}

// Decide implements store.Approvals.
func (s *Store) Decide(ctx context.Context, approval *store.Approval, ruling []byte) error {
	return s.synced(ctx, s.Store.Decide(ctx, approval, ruling))
}

// Ruling implements store.Approvals. It shows no ruling that a crash could undo.
func (s *Store) Ruling(ctx context.Context, tenant, id string, keep time.Duration) ([]byte, error) {
	ruling, err := s.Store.Ruling(ctx, tenant, id, keep)
	if ruling != nil {
		err = s.synced(ctx, err)
	}
	return ruling, err
}

// RemoveApprovals implements store.Approvals.
func (s *Store) RemoveApprovals(ctx context.Context, tenant string, ids []string) error {
	return s.synced(ctx, s.Store.RemoveApprovals(ctx, tenant, ids))
}
