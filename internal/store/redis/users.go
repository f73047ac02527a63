package redis

import (
	"context"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// marksBatch keeps one script to about a millisecond.
const marksBatch = 512

var usersScript = newScript(evenIfFull, "users")

// onUsers runs an action of lua/users.lua.
func (s *Store) onUsers(ctx context.Context, account string, arguments ...any) pending {
	return s.run(ctx, writing(store.TenantOf(account), 0), usersScript, s.accountShard(account), arguments...)
}

// ApproverKey implements store.ApproverKeys.
func (s *Store) ApproverKey(ctx context.Context, approver task.Caller, fresh string) (string, error) {
	return keyIn(s.onUsers(ctx, approver.Tenant, "own_key", digest(approver.User), store.KeyID(fresh), fresh).row(ctx))
}

// FindApproverKey implements store.ApproverKeys.
func (s *Store) FindApproverKey(ctx context.Context, tenant, id string) (string, error) {
	return keyIn(s.onUsers(ctx, tenant, "find_key", id).row(ctx))
}

func keyIn(reply row, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return reply.text(0), nil
}

// Purge implements store.Oversight. Nothing leads from a tenant to its users' quota counts, so they are left to expire.
func (s *Store) Purge(ctx context.Context, scope store.Scope) (err error) {
	switch {
	case scope.WholeTenant:
		_, err = s.onUsers(ctx, scope.Tenant, "drop_keys").wait(ctx)
	case scope.ContextID == "":
		_, err = s.onUsers(ctx, scope.Tenant, "drop_key", digest(scope.User)).wait(ctx)
		if err == nil {
			_, err = s.onUsers(ctx, store.UserAccount(scope.Caller), "drop_quota").wait(ctx)
		}
	}
	return err
}

// ErasedAt implements store.Oversight.
func (s *Store) ErasedAt(ctx context.Context, callers []task.Caller) ([]time.Time, error) {
	byTenant := map[string][]int{}
	for i, caller := range callers {
		byTenant[caller.Tenant] = append(byTenant[caller.Tenant], i)
	}
	var batches [][]int
	var replies []pending
	for tenant, all := range byTenant {
		for batch := range slices.Chunk(all, marksBatch) {
			arguments := []any{"erased_at"}
			for _, i := range batch {
				arguments = append(arguments, digest(callers[i].User))
			}
			batches, replies = append(batches, batch), append(replies, s.onUsers(ctx, tenant, arguments...))
		}
	}
	times := make([]time.Time, len(callers))
	for n, batch := range batches {
		marks, err := replies[n].row(ctx)
		if err != nil {
			return nil, err
		}
		for j, i := range batch {
			if mark := marks.number(j); mark > 0 {
				times[i] = time.UnixMicro(mark)
			}
		}
	}
	return times, nil
}
