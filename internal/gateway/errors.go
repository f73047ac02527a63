package gateway

import (
	"context"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

// ErrTooManyReaders is the refusal after which a binding should close the connection.
var ErrTooManyReaders = admission.ErrTooManyReaders

// explain turns an error from below into one for the caller. Unknown errors stay as they are, and
// bindings do not show their text.
func explain(err error, id a2a.TaskID) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound):
		return wire.Errorf(a2a.ErrTaskNotFound, "task not found: %.64s", id)
	case errors.Is(err, store.ErrNotParked):
		return wire.Errorf(a2a.ErrUnsupportedOperation, "task %s is not waiting for input; send a new message with its contextId and no taskId", id)
	case errors.Is(err, turn.ErrReused):
		return wire.Invalidf("this messageId was reused: the conversation has it with other parts, another agent or another taskId")
	case errors.Is(err, turn.ErrInDoubt):
		return wire.Invalidf("the turn with this messageId was interrupted and may have done work; choose a new messageId to run it again")
	case errors.Is(err, turn.ErrEvicted):
		return wire.Invalidf("this messageId has had its turn, and its task was dropped to make room; choose a new messageId to run it again")
	case errors.Is(err, store.ErrTooManyHooks):
		return wire.Invalidf("a task may have at most %d push notification configs", store.MaxHooks)
	case errors.Is(err, store.ErrQueueFull):
		return wire.Errorf(wire.ErrBusy, "too many turns are queued in this conversation")
	case errors.Is(err, store.ErrFull):
		return wire.Errorf(wire.ErrBusy, "the server is at capacity: the session store has no more room for this tenant")
	case errors.Is(err, share.ErrNoRoom):
		return wire.Errorf(wire.ErrBusy, "the server is working on as many large requests and turns as it has memory for")
	case errors.Is(err, follow.ErrShuttingDown):
		return wire.Errorf(wire.ErrUnavailable, "the server is shutting down; retry or resubscribe")
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.DeadlineExceeded):
		return wire.Errorf(wire.ErrUnavailable, "the session store is unavailable")
	default:
		return err
	}
}
