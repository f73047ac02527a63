package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// Oversight looks and erases across callers. It checks no permission. Unlike the rest of a store, its methods work
// in many short steps, so that they hold up nobody, and so are not atomic.
type Oversight interface {
	// Survey lists tasks in the order of List. Its records have no log, and its page no Total. A page may be
	// short, or empty, and still have a Next.
	Survey(ctx context.Context, survey *Survey) (*Page, error)
	// Owner returns the caller of the task with that id, which may be a child.
	Owner(ctx context.Context, id a2a.TaskID) (task.Caller, error)
	// Erase removes a scope's conversations, with all that leads to them, and counts them. The holder of an
	// unfinished task is fenced. After an error a repeat removes the rest.
	Erase(ctx context.Context, scope Scope) (conversations int, err error)
	// Purge ends an erasure. Unless the scope is a conversation, it drops its users' approver keys and the counts
	// of their Quotas, or leaves those to expire. A store with a disk then overwrites all that was removed.
	Purge(ctx context.Context, scope Scope) error
	// ErasedAt returns when AnonymizeUsage last reached each caller, or zero. It remembers for LateChargeWindow.
	ErasedAt(ctx context.Context, callers []task.Caller) ([]time.Time, error)
}

// Survey selects tasks of many callers. Zero fields select everything.
type Survey struct {
	// Scope is nil for all tenants.
	Scope *Scope
	// Allows leaves out the callers' tenants for which it is false. It must not call the store.
	Allows func(tenant string) bool
	// User selects the callers of that name, in any tenant.
	User  string
	Agent string
	State a2a.TaskState
	// After and Limit are as in a Query.
	After Position
	Limit int
}

// HasTenant reports whether the survey may select any of a tenant's tasks.
func (s *Survey) HasTenant(tenant string) bool {
	return (s.Scope == nil || s.Scope.Tenant == tenant) && (s.Allows == nil || s.Allows(tenant))
}

// HasCaller reports whether it may select any of a caller's.
func (s *Survey) HasCaller(caller task.Caller) bool {
	return (s.User == "" || s.User == caller.User) && (s.Scope == nil || s.Scope.HasCaller(caller)) && s.HasTenant(caller.Tenant)
}

// HasKind reports whether it selects tasks of that agent in that state.
func (s *Survey) HasKind(agent string, state a2a.TaskState) bool {
	return (s.Agent == "" || s.Agent == agent) && (s.State == "" || s.State == state)
}

// SortRecords puts records in the order of List.
func SortRecords(records []*Record) {
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(b.ID, a.ID)) })
}

// States are those that a stored task can be in.
var States = []a2a.TaskState{
	a2a.TaskStateSubmitted, a2a.TaskStateWorking, a2a.TaskStateInputRequired, a2a.TaskStateAuthRequired,
	a2a.TaskStateCompleted, a2a.TaskStateFailed, a2a.TaskStateCanceled, a2a.TaskStateRejected,
}
