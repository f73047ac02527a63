// Package llm is the agent that answers with a model, running the tools that the model asks for.
package llm

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

type modelAgent struct {
	cfg    *config.Agent
	model  provider.Model
	logger *slog.Logger
	info   agent.Info
}

// New returns the agent that cfg describes. cfg.LLM must be set.
func New(cfg *config.Agent, model provider.Model, sources []tools.Source, logger *slog.Logger) agent.Agent {
	var forwarded []string
	for _, source := range sources {
		forwarded = append(forwarded, source.ForwardedHeaders()...)
	}
	slices.Sort(forwarded)
	return &modelAgent{cfg: cfg, model: model, logger: logger.With("agent", cfg.ID), info: agent.Info{
		ID:               cfg.ID,
		Name:             cfg.Name,
		Description:      cfg.Description,
		Owner:            cmp.Or(cfg.ModelOwner, cfg.LLM.Provider),
		Created:          cfg.CreatedAt,
		Hidden:           cfg.Hidden,
		Ordered:          true,
		TextOnly:         true,
		ForwardedHeaders: slices.Compact(forwarded),
	}}
}

func (a *modelAgent) Info() *agent.Info { return &a.info }

func (a *modelAgent) Run(ctx context.Context, turn agent.Turn) (agent.Outcome, error) {
	if turn.Request().Recovered {
		return agent.Outcome{}, &agent.Failure{Reason: "The turn was interrupted during a model call.", Interrupted: true}
	}
	prompt := task.MessageText(turn.Request().Message)
	messages, err := opening(ctx, turn, prompt, a.cfg.LLM.ContextWindow*bytesPerToken-len(a.cfg.SystemPrompt)-len(prompt))
	if err != nil {
		return agent.Outcome{}, err
	}
	if ctx.Err() != nil {
		return agent.Outcome{}, context.Cause(ctx)
	}
	reply, err := a.model.Stream(turn.Settling(), &provider.Request{System: a.cfg.SystemPrompt, Messages: messages}, func(delta string) error {
		return turn.Text(task.ResponseID, task.ResponseName, delta)
	})
	if err != nil {
		return agent.Outcome{}, err
	}
	turn.Spend(reply.Usage)
	return agent.Outcome{Truncated: reply.Truncated}, turn.Artifact(&a2a.TaskArtifactUpdateEvent{LastChunk: true, Artifact: &a2a.Artifact{
		ID: task.FinalID, Name: task.FinalName, Parts: a2a.ContentParts{a2a.NewTextPart(reply.Message.Text)},
		Metadata: map[string]any{"input_tokens": reply.Usage.Input, "output_tokens": reply.Usage.Output, "total_tokens": reply.Usage.Input + reply.Usage.Output},
	}})
}
