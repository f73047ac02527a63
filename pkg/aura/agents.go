package aura

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/agent/executor"
	"github.com/aura-gateway/aura/internal/agent/llm"
	"github.com/aura-gateway/aura/internal/agent/remote"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/registry"
	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/tools/peers"
)

func (s *Server) loadAgents() error {
	configs, err := s.readAgentConfigs()
	if err != nil {
		return err
	}
	var agents []agent.Agent
	built := map[string]*builtAgent{}
	for _, cfg := range configs {
		// An agent whose file is the same keeps its connections and its tool sessions.
		entry, known := s.built[cfg.ID]
		if !known || !reflect.DeepEqual(entry.config, cfg) {
			entry = &builtAgent{config: cfg}
			if err = s.build(entry); err != nil {
				return fmt.Errorf("agent %q: %w", cfg.ID, err)
			}
		}
		built[cfg.ID], agents = entry, append(agents, entry.agent)
	}
	has := func(id string) bool {
		return slices.ContainsFunc(agents, func(a agent.Agent) bool { return a.Info().ID == id })
	}
	for _, coded := range s.inCode {
		if coded.ID == "" || coded.Executor == nil {
			return errors.New("an aura.Agent needs an ID and an Executor")
		} else if has(coded.ID) {
			return fmt.Errorf("two agents have the id %q", coded.ID)
		}
		agents = append(agents, executor.New(&agent.Info{
			ID: coded.ID, Name: coded.ID, Description: coded.Description, Created: time.Now(), ReadsHeaders: true,
			Skills: coded.Skills, InputModes: coded.InputModes, OutputModes: coded.OutputModes,
		}, coded.Executor))
	}
	if id := s.settings.DefaultAgent; id != "" && !has(id) {
		return fmt.Errorf("DEFAULT_AGENT '%s' does not match any loaded agent name or alias", id)
	}
	s.telemetry.SetAgents(agents)
	s.agents.Replace(agents)
	s.retireAgents(built)
	return nil
}

type builtAgent struct {
	config *config.Agent
	agent  agent.Agent
	// clients hold connections to peers. Closing one lets its calls in flight finish.
	clients []any
}

// retireAgents closes the agents that are not among those kept.
func (s *Server) retireAgents(kept map[string]*builtAgent) {
	for id, entry := range s.built {
		for _, client := range entry.clients {
			if closer, ok := client.(io.Closer); ok && kept[id] != entry {
				_ = closer.Close() // the connections are of no further use either way
			}
		}
	}
	s.built = kept
}

func (s *Server) readAgentConfigs() ([]*config.Agent, error) {
	switch {
	case s.settings.Provider != "":
		cfg, err := config.QuickAgent(s.settings.Provider, s.settings.Model, os.LookupEnv)
		return []*config.Agent{cfg}, err
	case len(s.settings.ConfigPaths) == 0:
		return nil, nil
	}
	configs, warnings, err := config.LoadAgents(s.settings.ConfigPaths, os.LookupEnv)
	for _, warning := range warnings {
		s.logger.Warn(warning)
	}
	return configs, err
}

func (s *Server) build(entry *builtAgent) (err error) {
	// A copy, since the entry's own is compared with the file at each reload.
	cfg := new(*entry.config)
	if cfg.CreatedAt.IsZero() {
		cfg.CreatedAt = time.Now()
	}
	peerOptions := peer.Options{Client: s.client, MaxReplyBytes: s.settings.Limits.ReplyBytes, Logger: s.logger}
	if cfg.Remote != nil {
		if entry.agent, err = remote.New(cfg, peerOptions); err == nil {
			entry.agent = s.telemetry.Remote(entry.agent)
			entry.clients = append(entry.clients, entry.agent)
		}
		return err
	}
	var models []provider.Model
	for _, choice := range cfg.Models() {
		model, err := registry.New(context.Background(), choice, registry.Options{
			Client: s.client, FirstChunkTimeout: s.settings.FirstChunkTimeout, InactivityTimeout: s.settings.InactivityTimeout,
			MaxReplyBytes: s.settings.Limits.OutputBytes, Logger: s.logger,
		})
		if err != nil && choice != cfg.LLM {
			return fmt.Errorf("fallback %q: %w", choice.Model, err)
		} else if err != nil {
			return err
		}
		models = append(models, s.telemetry.Model(cfg.ID, choice, model))
	}
	var sources []tools.Source
	for _, server := range cfg.MCPServers {
		sources = append(sources, s.telemetry.ToolServer(cfg.ID, s.tools.Source(server)))
	}
	for _, external := range cfg.ExternalAgents {
		source, err := peers.New(external, peerOptions)
		if err != nil {
			return err
		}
		sources, entry.clients = append(sources, s.telemetry.PeerTool(cfg.ID, source)), append(entry.clients, source)
	}
	entry.agent = llm.New(cfg, models, sources, s.logger)
	return nil
}
