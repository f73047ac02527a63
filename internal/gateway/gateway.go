// Package gateway is the one request handler behind every binding. It validates a request, picks
// the agent and admits or finds the task. Its errors are of the kinds that package wire knows.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/push"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

// Options are what a Gateway needs.
type Options struct {
	Settings  *config.Settings
	Store     store.Store
	Agents    *agent.Catalog
	Directory *atomic.Pointer[tenancy.Directory]
	Logger    *slog.Logger
	Observers []turn.Observer
	// PushGuard is nil unless tasks may have webhooks.
	PushGuard *push.Guard
}

// Gateway serves the A2A operations. It is safe for concurrent use.
type Gateway struct {
	Options
	Runner *turn.Runner
	// quotas is nil without a tenants file, and push without a guard.
	quotas *quotas
	push   *push.Service
}

// New starts a gateway, which works until Close.
func New(options Options) *Gateway {
	g := &Gateway{Options: options}
	settings := options.Settings
	observers := append([]turn.Observer{audit{options.Logger}}, options.Observers...)
	if settings.TenantsPath != "" {
		g.quotas = &quotas{store: options.Store, logger: options.Logger, held: map[*turn.Report]store.Ticket{}}
		observers = append(observers, g.quotas)
	}
	if options.PushGuard != nil {
		g.push = push.New(options.PushGuard, options.Store, options.Logger)
		observers = append(observers, g.push)
	}
	g.Runner = turn.NewRunner(turn.Options{
		Store:  options.Store,
		Agents: options.Agents,
		Limits: turn.Limits{
			Timeout:        settings.TurnTimeout,
			Settle:         settings.SettleTimeout,
			MaxRunning:     settings.Limits.RunningTurns,
			MaxQueued:      settings.Limits.QueuedTurns,
			MaxOutputBytes: settings.Limits.OutputBytes,
		},
		Logger:    options.Logger,
		Delegate:  g.delegate,
		Observers: observers,
	})
	g.Runner.Start()
	if g.quotas != nil {
		go g.Runner.EveryBeat(g.quotas.holdOnce)
	}
	if g.push != nil {
		g.push.Start(g.Runner)
	}
	return g
}

// Close gives up the turns and webhooks that are left, waiting for the store no longer than ctx lasts.
func (g *Gateway) Close(ctx context.Context) {
	g.Runner.Close(ctx)
	if g.push != nil {
		g.push.Close(ctx)
	}
}

// Call is who is asking, and what their transport says beside the request itself.
type Call struct {
	tenancy.Identity
	// Header holds the request's headers, without the gateway's own credentials.
	Header http.Header
	// Agent is the agent that the request names, if any. It is a wish, which a server with one agent
	// ignores, unless AgentInPath is set.
	Agent       string
	AgentInPath bool
	// Dialect is the version that the request came in, and that its webhooks expect.
	Dialect wire.Dialect
	// LastEventID is where a stream should resume.
	LastEventID string
	Hops        int
	Unattended  bool
}

// CheckTenant refuses a request whose own tenant field, if it has one, is not its credential's.
func (c *Call) CheckTenant(named string) error {
	if named != "" && named != c.Caller.Tenant {
		return wire.Errorf(a2a.ErrUnauthorized, "the credential is not for tenant %.64q", named)
	}
	return nil
}

// key checks how a request names a task.
func (c *Call) key(tenant string, id a2a.TaskID) (task.Key, error) {
	key := task.Key{Caller: c.Caller, ID: id}
	if err := c.CheckTenant(tenant); err != nil {
		return key, err
	}
	if id == "" {
		return key, invalid("the task id is required")
	}
	if _, ours := key.Conversation(); !ours {
		return key, explain(store.ErrNotFound, id)
	}
	return key, nil
}

func invalid(format string, args ...any) error {
	return wire.Errorf(a2a.ErrInvalidParams, "invalid params: "+format, args...)
}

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
		return invalid("this messageId was reused: the conversation has it with other parts, another agent or another taskId")
	case errors.Is(err, turn.ErrInDoubt):
		return invalid("the turn with this messageId was interrupted and may have done work; choose a new messageId to run it again")
	case errors.Is(err, store.ErrTooManyHooks):
		return invalid("a task may have at most %d push notification configs", store.MaxHooks)
	case errors.Is(err, store.ErrQueueFull):
		return wire.Errorf(wire.ErrBusy, "too many turns are queued in this conversation")
	case errors.Is(err, turn.ErrAtCapacity), errors.Is(err, store.ErrFull):
		return wire.Errorf(wire.ErrBusy, "the server is at capacity")
	case errors.Is(err, turn.ErrShuttingDown):
		return wire.Errorf(wire.ErrUnavailable, "the server is shutting down; retry or resubscribe")
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.DeadlineExceeded):
		return wire.Errorf(wire.ErrUnavailable, "the session store is unavailable")
	default:
		return err
	}
}
