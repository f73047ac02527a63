package store

import (
	"context"
	"errors"
	"time"

	"github.com/aura-gateway/aura/internal/task"
)

// MaxHooks is how many webhooks a task may have.
const MaxHooks = 10

// Never retires a hook when it is the time until that is due. The hook is then kept only to be read.
const Never time.Duration = -1

// ErrTooManyHooks refuses a task's webhook past MaxHooks.
var ErrTooManyHooks = errors.New("too many webhooks")

// Webhooks keeps each task's webhooks, for as long as the task, and shares out the work of calling them.
// A hook is a job with a lease of its own, so that no write to a task waits for one.
type Webhooks interface {
	// PutHook adds a hook, or replaces the one with its id, and leases it to its Token.
	PutHook(ctx context.Context, hook *Hook, lease time.Duration) error
	// Hooks returns a task's hooks in the order of their ids.
	Hooks(ctx context.Context, key task.Key) ([]*Hook, error)
	// DeleteHook removes a hook of an existing task, if there is one, and so fences its holder.
	DeleteHook(ctx context.Context, key task.Key, id string) error
	// SaveHook stores the State of a hook that its Token still holds, or returns ErrFenced. The hook is
	// due for a claim after dueIn. With release it is also free to be woken.
	SaveHook(ctx context.Context, hook *Hook, dueIn time.Duration, release bool) error
	// WakeHooks makes a task's released hooks due now, unless they are retired.
	WakeHooks(ctx context.Context, key task.Key) error
	// ClaimHooks leases about limit hooks that are due to the token. Tenants take turns, so that no backlog
	// delays another tenant's hook.
	ClaimHooks(ctx context.Context, token uint64, limit int, lease time.Duration) ([]*Hook, error)
}

// Hook is one webhook of a task.
type Hook struct {
	Lease
	ID string
	// State is text that only the caller reads.
	State string
}
