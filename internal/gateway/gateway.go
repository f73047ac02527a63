// Package gateway is the one request handler behind every binding. It validates a request, picks
// the agent and admits or finds the task. Its errors are of the kinds that package wire knows.
package gateway

import (
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/push"
	"github.com/aura-gateway/aura/internal/seal"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/turn"
)

// Options are what a Gateway needs.
type Options struct {
	Settings  *config.Settings
	Store     store.Store
	Agents    *agent.Catalog
	Directory *atomic.Pointer[tenancy.Directory]
	Logger    *slog.Logger
	Observers []turn.Observer
	// PushGuard is nil unless callers may add webhooks.
	PushGuard *push.Guard
	// Audit is nil without an audit log, and SealKeys is empty if credentials cannot be stored encrypted.
	Audit    *audit.Log
	SealKeys seal.Keys
}

// Gateway serves the A2A operations. It is safe for concurrent use.
type Gateway struct {
	Options
	Runner    *turn.Runner
	admission *admission.Controller
	processor *share.Processor
	push      *push.Service
}

// New starts a gateway, which works until Close.
func New(options Options) *Gateway {
	g := &Gateway{Options: options, processor: share.NewProcessor(runtime.GOMAXPROCS(0))}
	settings := options.Settings
	observers := append([]turn.Observer{turnLog{options.Logger}}, options.Observers...)
	limits := admission.Options{
		MaxTurns: settings.Limits.RunningTurns, MaxReaders: settings.Limits.Readers, MemoryBytes: settings.Limits.PendingBytes,
		Directory: options.Directory, Logger: options.Logger,
	}
	if settings.TenantsPath != "" {
		limits.Quotas, limits.Ledger = options.Store, options.Store
	}
	g.admission = admission.New(limits)
	g.push = push.New(options.PushGuard, options.Agents, options.Store, options.SealKeys, options.Logger)
	observers = append(observers, g.push)
	g.Runner = turn.NewRunner(turn.Options{
		Store:  options.Store,
		Agents: options.Agents,
		Limits: turn.Limits{
			Timeout:        settings.TurnTimeout,
			Settle:         settings.SettleTimeout,
			MaxQueued:      settings.Limits.QueuedTurns,
			MaxOutputBytes: settings.Limits.OutputBytes,
			MaxTreeTasks:   settings.Limits.TreeTasks,
			MaxBlobBytes:   settings.Limits.ScratchpadBytes,
		},
		Logger:    options.Logger,
		Grant:     g.grant,
		Admission: g.admission,
		Observers: observers,
		Audit:     options.Audit,
		SealKeys:  options.SealKeys,
	})
	g.Runner.Start()
	g.push.Start(g.Runner)
	return g
}

// Close gives up the turns and webhooks that are left, waiting for the store no longer than ctx lasts.
func (g *Gateway) Close(ctx context.Context) {
	g.Runner.Close(ctx)
	g.push.Close(ctx)
	g.admission.Close(ctx)
}
