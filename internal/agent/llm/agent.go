// Package llm is the agent that answers with a model, running the tools that the model asks for.
//
// A task alternates between a model call and a round of the tool calls that it asked for. Each
// step is bracketed by checkpoints, and a task that was parked or moved is rebuilt by passing
// them through the same function that applied them the first time.
package llm

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

type modelAgent struct {
	cfg     *config.Agent
	model   provider.Model
	toolbox *toolbox
	info    agent.Info
}

// New returns the agent that cfg describes. cfg.LLM must be set.
func New(cfg *config.Agent, model provider.Model, sources []tools.Source, logger *slog.Logger) agent.Agent {
	box := newToolbox(cfg, sources, logger.With("agent", cfg.ID))
	var forwarded []string
	for _, source := range box.sources {
		forwarded = append(forwarded, source.ForwardedHeaders()...)
	}
	slices.Sort(forwarded)
	var delegates []string
	for _, external := range cfg.ExternalAgents {
		if external.Agent != "" {
			delegates = append(delegates, external.Agent)
		}
	}
	return &modelAgent{cfg: cfg, model: model, toolbox: box, info: agent.Info{
		ID:               cfg.ID,
		Name:             cfg.Name,
		Description:      cfg.Description,
		Owner:            cmp.Or(cfg.ModelOwner, cfg.LLM.Provider),
		Created:          cfg.CreatedAt,
		Hidden:           cfg.Hidden,
		Ordered:          true,
		TextOnly:         true,
		ForwardedHeaders: slices.Compact(forwarded),
		Delegates:        delegates,
	}}
}

func (a *modelAgent) Info() *agent.Info { return &a.info }

func (a *modelAgent) Run(ctx context.Context, turn agent.Turn) (task.Outcome, error) {
	r := &run{modelAgent: a, turn: turn, request: turn.Request()}
	return r.loop(ctx)
}
