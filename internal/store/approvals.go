package store

import (
	"context"
	"time"

	"github.com/aura-gateway/aura/internal/task"
)

// MaxApprovals is how many approvals a tenant may always have. It keeps a list of them quick.
const MaxApprovals = 10_000

// Approvals keeps the tool calls that wait for an approver. An approval's id carries its task's conversation, so
// one atomic step can decide it and make the task due. One that the tenant does not have gives ErrNotFound.
type Approvals interface {
	// PutApproval adds an approval, unless its id is in use, and keeps it for that long. It returns ErrFull as a
	// write that keeps its lease does, and may do so past MaxApprovals. If its stored task is gone, it returns ErrFenced.
	PutApproval(ctx context.Context, approval *Approval, keep time.Duration) error
	// Approval returns one approval.
	Approval(ctx context.Context, tenant, id string) (*Approval, error)
	// ListApprovals returns all of a tenant's, in no order and without their Call.
	ListApprovals(ctx context.Context, tenant string) ([]*Approval, error)
	// Decide gives an approval its Ruling and drops its Call. That is news for its task, as a child's end is. It returns
	// ErrNotFound if there is another ruling, or if the task is stored and has ended or is being canceled.
	Decide(ctx context.Context, approval *Approval, ruling []byte) error
	// Ruling returns an approval's, which is empty until it is decided, and keeps the approval for that long from now.
	Ruling(ctx context.Context, tenant, id string, keep time.Duration) ([]byte, error)
	// RemoveApprovals removes those that there are.
	RemoveApprovals(ctx context.Context, tenant string, ids []string) error
}

// Approval is one tool call of a task that an approver must decide.
type Approval struct {
	task.Key
	ID string
	ApprovalTerms
	// Call and Ruling are opaque to the store.
	Call, Ruling []byte
}

// ApprovalTerms say who may decide an approval, and until when. Their JSON form is stored.
type ApprovalTerms struct {
	Agent  string   `json:"agent"`
	Groups []string `json:"groups"`
	// Asked and Expires are in Unix milliseconds.
	Asked   int64 `json:"asked"`
	Expires int64 `json:"expires"`
	// Unstored says that the store does not have the task.
	Unstored bool `json:"unstored,omitzero"`
}

// EraseApprovals removes the approvals of a scope's tasks, decided or not.
func EraseApprovals(ctx context.Context, s Approvals, scope Scope) error {
	all, err := s.ListApprovals(ctx, scope.Tenant)
	if err != nil {
		return err
	}
	var ids []string
	for _, approval := range all {
		if scope.Has(approval.Key) {
			ids = append(ids, approval.ID)
		}
	}
	return s.RemoveApprovals(ctx, scope.Tenant, ids)
}
