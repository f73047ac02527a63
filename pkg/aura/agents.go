package aura

import (
	"cmp"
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
	"github.com/aura-gateway/aura/internal/agent/team"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/registry"
	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/tools/peers"
)

// loadAgents puts in service every agent that it can, even if it returns an error.
func (s *Server) loadAgents() error {
	coded, err := s.codedAgents()
	if err != nil {
		return err
	}
	candidates := map[*config.Agent]*builtAgent{}
	for _, entry := range s.built {
		candidates[entry.config] = entry
	}
	var checked []*config.Agent
	configs, err := s.readAgentConfigs(func(cfg *config.Agent) error {
		checked = append(checked, cfg)
		// An agent whose file and folders are the same keeps its connections.
		if entry, known := s.built[cfg.ID]; known && reflect.DeepEqual(entry.config, cfg) && entry.knowledge.folders.changes() == "" {
			candidates[cfg] = entry
			return nil
		}
		candidates[cfg] = &builtAgent{config: cfg}
		if err := s.build(candidates[cfg]); err != nil {
			return fmt.Errorf("agent %q: %w", cfg.ID, err)
		}
		describeWaysIn(candidates[cfg].agent.Info(), cfg)
		return nil
	})
	var agents []agent.Agent
	s.built = map[string]*builtAgent{}
	for _, cfg := range configs {
		s.built[cfg.ID], agents = candidates[cfg], append(agents, candidates[cfg].agent)
	}
	agents = append(agents, coded...)
	s.telemetry.SetAgents(agents)
	s.agents.Replace(agents)
	s.followFolders(checked, candidates)
	s.indexStores()
	for _, entry := range candidates {
		if s.built[entry.config.ID] != entry {
			entry.close()
		}
	}
	if id := s.settings.DefaultAgent; err == nil && id != "" && s.agents.Get(id) == nil {
		return fmt.Errorf("DEFAULT_AGENT '%s' does not match any loaded agent name or alias", id)
	}
	return err
}

// describeWaysIn gives an agent that is not yet in service what only the bindings read.
func describeWaysIn(info *agent.Info, cfg *config.Agent) {
	info.OutputSchema, info.Triggers = cfg.OutputSchema, map[string]agent.Trigger{}
	for name, trigger := range cfg.Triggers {
		info.Triggers[name] = agent.Trigger(trigger)
	}
}

func (s *Server) codedAgents() (agents []agent.Agent, err error) {
	ids := map[string]bool{}
	for _, coded := range s.inCode {
		if coded.ID == "" || coded.Executor == nil {
			return nil, errors.New("an aura.Agent needs an ID and an Executor")
		} else if ids[coded.ID] {
			return nil, fmt.Errorf("two agents have the id %q", coded.ID)
		}
		ids[coded.ID] = true
		agents = append(agents, executor.New(&agent.Info{
			ID: coded.ID, Name: coded.ID, Description: coded.Description, Created: time.Now(), ReadsHeaders: true,
			Skills: coded.Skills, InputModes: coded.InputModes, OutputModes: coded.OutputModes,
		}, coded.Executor))
	}
	return agents, nil
}

type builtAgent struct {
	config *config.Agent
	agent  agent.Agent
	// clients hold connections to peers. Closing one lets its calls in flight finish.
	clients   []any
	knowledge agentKnowledge
}

func (b *builtAgent) close() {
	b.knowledge.close()
	for _, client := range b.clients {
		if closer, ok := client.(io.Closer); ok {
			_ = closer.Close() // the connections are of no further use either way
		}
	}
}

// describe looks an agent up at each turn, so that an edit to its file reaches the agents that delegate to it.
func (s *Server) describe(agentID string) string {
	if found := s.agents.Get(agentID); found != nil {
		return found.Info().Description
	}
	return ""
}

func (s *Server) closeAgents() {
	for _, entry := range s.built {
		entry.close()
	}
	s.built, s.serving = nil, false
	s.library.Close()
}

// readAgentConfigs returns agents that are in service already, or that build has accepted.
func (s *Server) readAgentConfigs(build func(*config.Agent) error) ([]*config.Agent, error) {
	files := config.AgentFiles{Paths: s.settings.ConfigPaths, Env: os.LookupEnv, DefaultAgent: s.settings.DefaultAgent, Check: build}
	for _, coded := range s.inCode {
		files.Reserved = append(files.Reserved, coded.ID)
	}
	for _, a := range s.agents.All() {
		if entry, inFile := s.built[a.Info().ID]; inFile {
			files.InService = append(files.InService, entry.config)
		}
	}
	if s.settings.Provider != "" {
		return s.readQuickAgent(files)
	}
	configs, warnings, err := files.Load()
	for _, warning := range warnings {
		s.logger.Warn(warning)
	}
	return configs, err
}

// readQuickAgent returns the agent of --provider, which takes the place of the files.
func (s *Server) readQuickAgent(files config.AgentFiles) ([]*config.Agent, error) {
	cfg, err := config.QuickAgent(s.settings.Provider, s.settings.Model, files.Env)
	if err != nil {
		return files.InService, err
	}
	if slices.Contains(files.Reserved, cfg.ID) {
		return files.InService, fmt.Errorf("two agents have the id %q", cfg.ID)
	}
	if err := files.Check(cfg); err != nil {
		return files.InService, err
	}
	return []*config.Agent{cfg}, nil
}

func (s *Server) build(entry *builtAgent) (err error) {
	// A copy, since the entry's own is compared with the file at each reload.
	cfg := new(*entry.config)
	if cfg.CreatedAt.IsZero() {
		cfg.CreatedAt = time.Now()
	}
	if cfg.Remote != nil {
		entry.agent, err = remote.New(cfg, s.peerOptions())
		if err == nil {
			entry.agent = s.telemetry.Remote(entry.agent)
			entry.clients = append(entry.clients, entry.agent)
		}
		return err
	}
	if len(cfg.Approvers) > 0 && s.settings.TenantsPath == "" {
		s.logger.Warn("nobody can approve this agent's tool calls, since approvers are users of a tenants file and there is none", "agent", cfg.ID)
	}
	equip := func(member *config.Agent) ([]provider.Model, []tools.Source, error) { return s.equip(entry, member) }
	if cfg.Team != nil {
		entry.agent, err = team.New(cfg, equip, s.logger)
		return err
	}
	models, sources, err := equip(cfg)
	if err == nil {
		entry.agent = llm.New(cfg, models, sources, s.logger)
	}
	return err
}

// equip makes the models and tool sources of the entry's agent, or of one member of its team.
func (s *Server) equip(entry *builtAgent, cfg *config.Agent) (models []provider.Model, sources []tools.Source, err error) {
	inactivity := s.settings.InactivityTimeout
	if entry.config.Team != nil {
		inactivity = cmp.Or(entry.config.Team.InactivityTimeout, inactivity)
	}
	for _, choice := range cfg.Models() {
		model, err := registry.New(context.Background(), choice, registry.Options{
			Client: s.client, FirstChunkTimeout: s.settings.FirstChunkTimeout, InactivityTimeout: inactivity,
			MaxReplyBytes: s.settings.Limits.OutputBytes, Logger: s.logger,
		})
		if err != nil && choice != cfg.LLM {
			return nil, nil, fmt.Errorf("fallback %q: %w", choice.Model, err)
		} else if err != nil {
			return nil, nil, err
		}
		models = append(models, s.telemetry.Model(cfg.ID, choice, model))
	}
	sources, err = s.knowledgeSources(entry, cfg)
	if err != nil {
		return nil, nil, err
	}
	for _, server := range cfg.MCPServers {
		sources = append(sources, s.telemetry.ToolServer(cfg.ID, s.tools.Source(server)))
	}
	for _, external := range cfg.ExternalAgents {
		source, err := peers.New(external, s.peerOptions(), s.describe)
		if err != nil {
			return nil, nil, err
		}
		sources, entry.clients = append(sources, s.telemetry.PeerTool(cfg.ID, source)), append(entry.clients, source)
	}
	return models, sources, nil
}

func (s *Server) peerOptions() peer.Options {
	return peer.Options{Client: s.client, MaxReplyBytes: s.settings.Limits.ReplyBytes, Logger: s.logger}
}
