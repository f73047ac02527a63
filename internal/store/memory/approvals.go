package memory

import (
	"bytes"
	"context"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// approvalBytes covers an approval's row, its terms and a usual ruling.
const approvalBytes = 600

type approvalKey struct {
	Tenant anyText `json:"tenant"`
	ID     string  `json:"id"`
}

type approvalRow struct {
	User anyText    `json:"user,omitzero"`
	Task a2a.TaskID `json:"task"`
	store.ApprovalTerms
	Call   []byte        `json:"call,omitzero"`
	Ruling []byte        `json:"ruling,omitzero"`
	Until  time.Duration `json:"until"`
}

func (r *approvalRow) cost() int64 {
	return approvalBytes + int64(len(r.User)+len(r.Call)+len(r.Ruling))
}

func (r *approvalRow) approval(key approvalKey) *store.Approval {
	return &store.Approval{
		Key: task.Key{Caller: task.Caller{Tenant: string(key.Tenant), User: string(r.User)}, ID: r.Task},
		ID:  key.ID, ApprovalTerms: r.ApprovalTerms, Call: r.Call, Ruling: r.Ruling,
	}
}

func (s *Store) chargeApprovalLocked(key approvalKey, bytes int64) {
	s.accountLocked(s.tenantLocked(string(key.Tenant)), usage{bytes: bytes, pinned: bytes})
}

// countRestoredApprovals also drops those that lapsed while the store was closed.
func (s *Store) countRestoredApprovals() {
	for key, row := range s.approvals.rows {
		s.chargeApprovalLocked(key, row.cost())
		s.approvalLocked(key)
	}
}

// approvalLocked returns nil for an approval that is missing, and removes one that has lapsed.
func (s *Store) approvalLocked(key approvalKey) *approvalRow {
	if row := s.approvals.rows[key]; row != nil && row.Until <= s.now() {
		s.removeApprovalLocked(key)
	}
	return s.approvals.rows[key]
}

func (s *Store) removeApprovalLocked(key approvalKey) {
	if row := s.approvals.rows[key]; row != nil {
		s.approvals.delete(key)
		s.chargeApprovalLocked(key, -row.cost())
	}
}

// PutApproval implements store.Approvals.
func (s *Store) PutApproval(_ context.Context, added *store.Approval, keep time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := approvalKey{anyText(added.Tenant), added.ID}
	if s.approvalLocked(key) != nil {
		return nil
	} else if !added.Unstored && s.entryLocked(added.Key) == nil {
		return store.ErrFenced
	}
	row := &approvalRow{User: anyText(added.User), Task: added.Key.ID, ApprovalTerms: added.ApprovalTerms, Call: added.Call, Until: s.now() + keep}
	if !s.reserveLocked(added.Tenant, nil, row.cost(), writeHeadroom) {
		return store.ErrFull
	}
	s.approvals.set(key, row)
	s.chargeApprovalLocked(key, row.cost())
	return nil
}

// Approval implements store.Approvals.
func (s *Store) Approval(_ context.Context, tenant, id string) (*store.Approval, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := approvalKey{anyText(tenant), id}
	if row := s.approvalLocked(key); row != nil {
		return row.approval(key), nil
	}
	return nil, store.ErrNotFound
}

// ListApprovals implements store.Approvals.
func (s *Store) ListApprovals(_ context.Context, tenant string) (all []*store.Approval, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, row := range s.approvals.rows {
		if key.Tenant == anyText(tenant) && s.approvalLocked(key) != nil {
			listed := row.approval(key)
			listed.Call, all = nil, append(all, listed)
		}
	}
	return all, nil
}

// Decide implements store.Approvals.
func (s *Store) Decide(_ context.Context, approval *store.Approval, ruling []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := approvalKey{anyText(approval.Tenant), approval.ID}
	row, e := s.approvalLocked(key), s.entryLocked(approval.Key)
	switch {
	case row != nil && bytes.Equal(row.Ruling, ruling):
		return nil
	case row == nil || row.Ruling != nil, !approval.Unstored && (e == nil || e.Finished || e.CancelRequested):
		return store.ErrNotFound
	}
	s.chargeApprovalLocked(key, int64(len(ruling)-len(row.Call)))
	row.Call, row.Ruling = nil, ruling
	s.approvals.set(key, row)
	if e != nil {
		s.tellLocked(e)
	}
	return nil
}

// Ruling implements store.Approvals.
func (s *Store) Ruling(_ context.Context, tenant, id string, keep time.Duration) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := approvalKey{anyText(tenant), id}
	row := s.approvalLocked(key)
	if row == nil {
		return nil, store.ErrNotFound
	}
	row.Until = s.now() + keep
	s.approvals.set(key, row)
	return row.Ruling, nil
}

// RemoveApprovals implements store.Approvals.
func (s *Store) RemoveApprovals(_ context.Context, tenant string, ids []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		s.removeApprovalLocked(approvalKey{anyText(tenant), id})
	}
	return nil
}
