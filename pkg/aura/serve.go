package aura

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/aura-gateway/aura/internal/card"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/server"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/file"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/turn"
)

// Serve serves on a TCP listener until ctx ends, then drains and returns nil. It closes the listener.
// A Server serves only once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer s.flushLog()
	defer s.closeClients()
	defer listener.Close()
	address, isTCP := listener.Addr().(*net.TCPAddr)
	if !isTCP {
		return fmt.Errorf("cannot serve on a %s listener", listener.Addr().Network())
	}
	if s.settings.LocalOnly() && !address.IP.IsLoopback() {
		return fmt.Errorf("refusing to serve on %s with no authentication: %s", address, config.WaysToOpen)
	}
	stopTelemetry, err := s.startTelemetry(ctx)
	if err != nil {
		return err
	}
	defer stopTelemetry()
	tasks, err := s.openStore(ctx)
	if err != nil {
		return err
	}
	defer tasks.Close()
	if err := s.openSecrets(); err != nil {
		return err
	}

	probe, err := s.listenForProbe(ctx)
	if err != nil {
		return err
	} else if probe != nil {
		defer probe.Close()
	}
	underKagent, stopKagent, err := s.kagentObservers(ctx, tasks)
	if err != nil {
		return err
	}
	defer stopKagent()
	observers := append([]turn.Observer{s.telemetry}, underKagent...)
	g := gateway.New(gateway.Options{
		Settings: s.settings, Store: s.telemetry.Store(tasks), Agents: &s.agents, Directory: &s.directory, Logger: s.logger,
		Observers: observers, PushGuard: s.guard, Audit: s.audit, SealKeys: s.sealKeys,
	})
	s.tools.CountIn(g.Memory())
	handler := server.New(g, server.Options{
		Cards:   &card.Builder{Origin: s.settings.Origin(address.Port), GRPC: s.settings.EnableGRPC, GRPCAddress: s.settings.GRPCAddress, Push: g.PushEnabled(), Signer: s.signer},
		Version: Version(),
		Monitor: s.telemetry,
		Metrics: s.mainPortMetrics(),

		FailedReloads: s.failedReloads,
	})
	front := s.newHTTPServer(handler)
	listener = server.Listen(front, listener, config.MaxConnections())
	if probe != nil {
		s.serveProbe(probe, handler)
	}
	failed := make(chan error, 1)
	go func() {
		if front.TLSConfig != nil {
			failed <- front.ServeTLS(listener, "", "")
		} else {
			failed <- front.Serve(listener)
		}
	}()
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	s.watchFiles(watching)
	s.logger.Info("listening", "url", s.settings.ListenURL(address.Port), "a2a", s.settings.EnableA2A,
		"agents", len(s.agents.All()), "store", tasks.Backend(), "version", Version())

	if handler.ServesConsole() {
		s.logger.Info("console", "url", s.settings.Origin(address.Port)+"/console")
	}

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	s.drain(handler, front)
	return err
}

func (s *Server) closeClients() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.closeAgents()
	s.tools.Close()
	s.client.CloseIdleConnections()
}

// shared is for share.Limit.
func (s *Server) shared() bool {
	directory := s.directory.Load()
	return directory != nil && directory.Shared()
}

func (s *Server) openStore(ctx context.Context) (store.Store, error) {
	chosen, inMemory := s.settings.Store, memory.Options{MaxBytes: int64(s.settings.Limits.MemoryStoreBytes), Shared: s.shared, Logger: s.logger}
	switch chosen.Backend {
	case "memory":
		return memory.New(inMemory), nil
	case "file":
		return file.Open(chosen.Dir, file.Options{Options: inMemory, TaskTTL: chosen.TaskTTL, Timeout: chosen.Timeout})
	default:
		return redis.Open(ctx, s.redisOptions())
	}
}

func (s *Server) redisOptions() redis.Options {
	chosen := s.settings.Store
	return redis.Options{URL: chosen.URL, Prefix: chosen.Prefix, CAFile: chosen.CAFile, Timeout: chosen.Timeout, TaskTTL: chosen.TaskTTL, Logger: s.logger, Shared: s.shared}
}

func (s *Server) newHTTPServer(handler http.Handler) *http.Server {
	front := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		// Longer than proxies keep idle connections, so that it is never we who close one as it is reused.
		IdleTimeout:    11 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug),
		Protocols:      new(http.Protocols),
	}
	front.HTTP2 = &http.HTTP2Config{SendPingTimeout: s.settings.KeepAlive} // gRPC streams have no comments
	front.Protocols.SetHTTP1(true)
	front.Protocols.SetHTTP2(true)
	front.Protocols.SetUnencryptedHTTP2(s.settings.EnableGRPC)
	if s.settings.TLSCert != "" {
		front.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }}
	}
	return front
}
