package redis

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

var (
	putApprovalScript = newScript(unlessFull, "news", "approvals")
	approvalsScript   = newScript(evenIfFull, "news", "approvals")
)

type approvalHead struct {
	// User is bytes, since JSON would change text that is not UTF-8.
	User []byte     `json:"user,omitzero"`
	Task a2a.TaskID `json:"task"`
	store.ApprovalTerms
}

func (s *Store) shardOfApproval(id string) *shard { return s.shardOf(task.Key{ID: a2a.TaskID(id)}) }

func (s *Store) onApproval(ctx context.Context, route route, action, id string, arguments ...any) pending {
	return s.run(ctx, route, approvalsScript, s.shardOfApproval(id), append([]any{action, digest(route.tenant), id}, arguments...)...)
}

// PutApproval implements store.Approvals.
func (s *Store) PutApproval(ctx context.Context, approval *store.Approval, keep time.Duration) error {
	head, err := json.Marshal(approvalHead{[]byte(approval.User), approval.Key.ID, approval.ApprovalTerms})
	if err != nil {
		return err
	}
	route := writing(approval.Tenant, len(head)+len(approval.Call))
	_, err = s.grow(ctx, toGoOn, route, putApprovalScript, s.shardOfApproval(approval.ID), func(room bool) []any {
		return []any{
			"put", digest(approval.Tenant), approval.ID, head, ifRoom(room, approval.Call), keep.Milliseconds(), store.MaxApprovals, room,
			callerDigest(approval.Caller), string(approval.Key.ID), approval.Unstored,
		}
	})
	return err
}

// Approval implements store.Approvals.
func (s *Store) Approval(ctx context.Context, tenant, id string) (*store.Approval, error) {
	reply, err := s.onApproval(ctx, reading(tenant, smallBytes), "get", id).row(ctx)
	if err != nil {
		return nil, err
	}
	return reply.approval(tenant)
}

// ListApprovals implements store.Approvals. It passes over one that is unreadable, which nobody could decide.
func (s *Store) ListApprovals(ctx context.Context, tenant string) ([]*store.Approval, error) {
	const start = "0" // a scan ends at this cursor too
	route := reading(tenant, smallBytes)
	byID := map[string]*store.Approval{} // a scan may give one twice
	for i, next := range s.runEverywhere(ctx, route, approvalsScript, "list", digest(tenant), start) {
		for more := true; more; {
			reply, err := next.row(ctx)
			if err != nil {
				return nil, err
			}
			more = reply.text(0) != start
			if more {
				next = s.run(ctx, route, approvalsScript, s.shards[i], "list", digest(tenant), reply.text(0))
			}
			for j := 1; j < len(reply); j++ {
				if approval, err := reply.row(j).approval(tenant); err == nil {
					byID[approval.ID] = approval
				}
			}
		}
	}
	return slices.Collect(maps.Values(byID)), nil
}

// Decide implements store.Approvals.
func (s *Store) Decide(ctx context.Context, approval *store.Approval, ruling []byte) error {
	_, err := s.onApproval(ctx, writing(approval.Tenant, len(ruling)), "decide", approval.ID,
		ruling, callerDigest(approval.Caller), string(approval.Key.ID), approval.Unstored).wait(ctx)
	return err
}

// Ruling implements store.Approvals.
func (s *Store) Ruling(ctx context.Context, tenant, id string, keep time.Duration) ([]byte, error) {
	reply, err := s.onApproval(ctx, writing(tenant, 0), "ruling", id, keep.Milliseconds()).row(ctx)
	if err != nil {
		return nil, err
	}
	return reply.bytes(0), nil
}

// RemoveApprovals implements store.Approvals.
func (s *Store) RemoveApprovals(ctx context.Context, tenant string, ids []string) (failure error) {
	var replies []pending
	for _, id := range ids {
		if s.shardOfApproval(id) != nil {
			replies = append(replies, s.onApproval(ctx, writing(tenant, 0), "remove", id))
		}
	}
	for _, p := range replies {
		_, err := p.wait(ctx)
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (r row) approval(tenant string) (*store.Approval, error) {
	var head approvalHead
	if err := json.Unmarshal(r.bytes(1), &head); err != nil {
		return nil, fmt.Errorf("the stored head of approval %s: %w", r.text(0), err)
	}
	return &store.Approval{
		Key: task.Key{Caller: task.Caller{Tenant: tenant, User: string(head.User)}, ID: head.Task},
		ID:  r.text(0), ApprovalTerms: head.ApprovalTerms, Ruling: r.bytes(2), Call: r.bytes(3),
	}, nil
}
