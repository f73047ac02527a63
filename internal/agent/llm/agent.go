// Package llm is the agent that answers with a model, running the tools that the model asks for.
//
// A task alternates between a model call and a round of the tool calls that it asked for. Each
// is recorded in steps, and a task that was parked or moved is rebuilt by passing
// them through the same function that applied them the first time.
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/hitl"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/fallback"
	"github.com/aura-gateway/aura/internal/structured"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// Agent is an agent.Agent.
type Agent struct {
	cfg     *config.Agent
	models  []model
	chain   *fallback.Chain
	logger  *slog.Logger
	toolbox *toolbox
	info    agent.Info
	role    Role
	// webhook is nil unless one decides on approvals.
	webhook *hitl.Webhook
	// ownSchemas hold for every answer.
	ownSchemas []*structured.Schema
	// warnCrowded logs that the tools leave little of a window.
	warnCrowded sync.Once
}

// New returns the agent that cfg describes. apis has an entry for each of cfg.Models.
func New(cfg *config.Agent, apis []provider.Model, sources []tools.Source, logger *slog.Logger) *Agent {
	logger = logger.With("agent", cfg.ID)
	var models []model
	var names, unpriced []string
	for i, llm := range cfg.Models() {
		models, names = append(models, newModel(apis[i], llm, cfg.Scratchpad.SafetyMargin)), append(names, llm.Model)
		if llm.Price == nil {
			unpriced = append(unpriced, llm.Model)
		}
	}
	box := newToolbox(cfg, sources, logger)
	var forwarded []string
	for _, source := range box.sources {
		forwarded = append(forwarded, source.ForwardedHeaders()...)
	}
	if cfg.ApprovalWebhook != nil {
		forwarded = append(forwarded, cfg.ApprovalWebhook.Headers.Forwarded()...)
	}
	slices.Sort(forwarded)
	var delegates []string
	for _, external := range cfg.ExternalAgents {
		if external.Agent != "" {
			delegates = append(delegates, external.Agent)
		}
	}
	a := &Agent{cfg: cfg, models: models, chain: fallback.New(names, logger), logger: logger, toolbox: box, webhook: hitl.New(cfg), ownSchemas: ownSchemas(cfg), info: agent.Info{
		ID:               cfg.ID,
		Name:             cfg.Name,
		Description:      cfg.Description,
		Owner:            cmp.Or(cfg.ModelOwner, cfg.LLM.Provider),
		Created:          cfg.CreatedAt,
		Revision:         cfg.Revision,
		Hidden:           cfg.Hidden,
		TakesClientTool:  clientToolFilter(cfg),
		Ordered:          true,
		ModelAgent:       true,
		FileModes:        cfg.FileModes,
		InputModes:       inputModes(cfg),
		OutputModes:      outputModes(cfg),
		ForwardedHeaders: slices.Compact(forwarded),
		Delegates:        delegates,
		Unpriced:         append(unpriced, cfg.Knowledge.Unpriced()...),
	}}
	a.info.Secrets = a.secrets
	return a
}

// NewInRole is New for a member of a team.
func NewInRole(cfg *config.Agent, apis []provider.Model, sources []tools.Source, logger *slog.Logger, role Role) *Agent {
	a := New(cfg, apis, sources, logger)
	a.role, a.toolbox.skipsServers = role, a.toolbox.skipsServers || role.LacksTools
	return a
}

// Info implements agent.Agent.
func (a *Agent) Info() *agent.Info { return &a.info }

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, turn agent.Turn) (outcome task.Outcome, err error) {
	r := &run{Agent: a, turn: turn, request: turn.Request(), holding: ctx}
	r.chat = cmp.Or(r.request.Chat, &noChat)
	if len(a.toolbox.sources) > 0 {
		var release func(goesOn bool)
		r.holding, release = holdSessions(ctx)
		defer func() { release(task.Parked(outcome.State) || goesOn(err)) }()
	}
	outcome, err = r.loop(ctx)
	if err != nil && !goesOn(err) {
		outcome, err = r.rescue(ctx, err)
	}
	// Calls that ran here have canceled their own peers' tasks, but not those that were waiting to be taken up.
	if err != nil && !goesOn(err) && r.request.Recovered && len(a.cfg.ExternalAgents) > 0 {
		go a.Cancel(context.WithoutCancel(ctx), turn)
	}
	return outcome, err
}

// goesOn reports whether a task whose turn ended with the error may be carried on elsewhere.
func goesOn(err error) bool {
	return errors.Is(err, agent.ErrHandover) || errors.Is(err, agent.ErrSuspended) || errors.Is(err, task.ErrAbandoned)
}

// holdSessions returns a context for tools.Source. It ends with ctx or at release, and says whether the task is over.
func holdSessions(ctx context.Context) (holding context.Context, release func(goesOn bool)) {
	holding, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	end := func(goesOn bool) {
		if goesOn {
			cancel(task.ErrAbandoned)
		} else {
			cancel(tools.ErrTaskOver)
		}
	}
	unhook := context.AfterFunc(ctx, func() { end(goesOn(context.Cause(ctx))) })
	return holding, func(goesOn bool) {
		unhook()
		end(goesOn)
	}
}

// OfferedTool is a tool that the model would be offered.
type OfferedTool struct {
	// Name is the one that the model sees.
	Source, Name string
	Description  string
	Schema       json.RawMessage
	// Guarded says that it waits for approval.
	Guarded bool
}

// Offered lists the tools that a turn for the request would have. The warnings are about
// approval patterns. If some sources do not answer, the error says why and the others' tools are still listed.
func (a *Agent) Offered(ctx context.Context, request *task.Request) (offered []OfferedTool, warnings []string, err error) {
	holding, release := holdSessions(ctx)
	defer release(false)
	set, outages, err := a.toolbox.gather(holding, request)
	if err != nil {
		return nil, nil, err
	}
	for _, tool := range set.offered {
		ref := set.byName[tool.Name]
		offered = append(offered, OfferedTool{
			Source: ref.Source, Name: tool.Name, Description: tool.Description, Schema: tool.Schema, Guarded: set.guards(ref),
		})
	}
	if len(set.mistyped) > 0 {
		warnings = append(warnings, explainMistyped(set.mistyped))
	}
	for _, o := range outages {
		err = errors.Join(err, errors.New(o.reason))
	}
	return offered, warnings, err
}
