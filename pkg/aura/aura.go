// Package aura builds an Aura Gateway server. Mount an executor written for the official A2A Go SDK,
// and it gains every binding, the Redis store, tenants, safe retries and telemetry.
//
// A server is configured as aura-web-server is, by flags and environment variables.
package aura

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/card"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/kagent"
	"github.com/aura-gateway/aura/internal/logging"
	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/push"
	"github.com/aura-gateway/aura/internal/reload"
	"github.com/aura-gateway/aura/internal/seal"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/telemetry"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/tools/knowledge"
	"github.com/aura-gateway/aura/internal/tools/mcp"
)

// Options configure a Server.
type Options struct {
	// Args are aura-web-server's flags, such as os.Args[1:]. The environment fills in the others.
	Args []string
	// Agents are served beside any that Args name. If there are any, A2A is on by default.
	Agents []Agent
	// Logger, if it is set, replaces the one that writes to standard error.
	Logger *slog.Logger
}

// Agent is an agent written in Go.
type Agent struct {
	// ID is what x-aura-model and /agents/{id} choose the agent by, and its name on its card.
	ID string
	// Description, Skills and the modes go on the card, and may be empty. Parts whose media type
	// InputModes does not cover are refused.
	Description             string
	Skills                  []a2a.AgentSkill
	InputModes, OutputModes []string
	// Executor does the work. A Message that it yields becomes a completed task with that answer.
	// If its replica stops mid-turn the task fails as interrupted, and Execute is not called again.
	Executor a2asrv.AgentExecutor
}

// Server is a configured gateway.
type Server struct {
	settings  *config.Settings
	inCode    []Agent
	logger    *slog.Logger
	flushLog  func()
	client    *http.Client
	tools     *mcp.Pool
	library   *knowledge.Library
	signer    *card.Signer
	telemetry *telemetry.Telemetry
	guard     *push.Guard
	kagent    *kagent.Reporter
	audit     *audit.Log
	sealKeys  seal.Keys

	agents      agent.Catalog
	directory   atomic.Pointer[tenancy.Directory]
	certificate atomic.Pointer[tls.Certificate]

	// reloading guards built and serving, and keeps reloads in order.
	reloading    sync.Mutex
	built        map[string]*builtAgent
	serving      bool
	files        []*watchedFiles
	agentWatcher *reload.Watcher
}

// New reads and checks the settings and every file that they name. It opens no connection.
func New(options Options) (*Server, error) {
	settings, err := config.LoadSettings(options.Args, len(options.Agents) > 0)
	if err != nil {
		return nil, err
	}
	s := &Server{settings: settings, inCode: options.Agents, logger: options.Logger, flushLog: func() {}, client: outbound.NewClient()}
	if s.logger == nil {
		s.logger, s.flushLog = logging.New(os.Stderr, settings.LogFormat, settings.Debug)
	}
	defer s.flushLog()
	s.prepareTelemetry()
	s.tools = mcp.NewPool(mcp.Options{
		Client: s.client, MaxSessions: settings.Limits.MCPSessions, IdleTimeout: settings.Limits.MCPIdle,
		MaxReplyBytes: settings.Limits.ReplyBytes, Version: Version(), Logger: s.logger, Shared: s.shared,
	})
	s.library = knowledge.NewLibrary(s.client, s.logger)
	if settings.CardSigningKey != "" {
		s.signer, err = card.LoadSigner(settings.CardSigningKey)
		if err != nil {
			err = fmt.Errorf("--card-signing-key: %w", err)
		}
	}
	var guardErr, redisErr error
	if settings.Store.Backend == "redis" {
		redisErr = redis.Check(s.redisOptions())
	}
	if len(settings.PushAllow) > 0 {
		s.guard, guardErr = push.NewGuard(settings.PushAllow)
	}
	err = errors.Join(err, guardErr, redisErr, s.prepareSecrets(), s.loadFiles())
	if err != nil {
		s.tools.Close()
		s.library.Close()
		return nil, err
	}
	return s, nil
}

// Agents returns the ids of the agents now in service.
func (s *Server) Agents() (ids []string) {
	for _, a := range s.agents.All() {
		ids = append(ids, a.Info().ID)
	}
	return ids
}

// Run listens on the configured host and port, and serves as Serve does.
func (s *Server) Run(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(ctx), "tcp", net.JoinHostPort(s.settings.Host, strconv.Itoa(s.settings.Port)))
	if err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}
