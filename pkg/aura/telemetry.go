package aura

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/aura-gateway/aura/internal/logging"
	"github.com/aura-gateway/aura/internal/telemetry"
)

// prepareTelemetry comes before anything that keeps the logger or the client.
func (s *Server) prepareTelemetry() {
	s.logger = logging.WithTraceIDs(s.logger)
	s.client.Transport = telemetry.Transport(s.client.Transport)
	s.telemetry = telemetry.New(telemetry.Options{
		Version: Version(), Private: s.settings.MetricsAddr != "", Tenanted: s.settings.TenantsPath != "", Logger: s.logger,
	})
}

// startTelemetry starts the trace exporter and the listener of --metrics-addr, where they are asked for.
func (s *Server) startTelemetry(ctx context.Context) (stop func(), err error) {
	stopTracing, err := s.telemetry.StartTracing(ctx)
	if err != nil || s.settings.MetricsAddr == "" {
		return stopTracing, err
	}
	listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(ctx), "tcp", s.settings.MetricsAddr)
	if err != nil {
		stopTracing()
		return nil, fmt.Errorf("--metrics-addr: %w", err)
	}
	operator := s.newHTTPServer(s.telemetry.OperatorHandler(s.settings.Pprof))
	operator.TLSConfig = nil
	go func() { _ = operator.Serve(listener) }() // it returns when it is closed
	s.logger.Info("metrics", "url", "http://"+listener.Addr().String()+"/metrics", "pprof", s.settings.Pprof)
	return func() {
		_ = operator.Close() // a scrape that is cut off is only a missed sample
		stopTracing()
	}, nil
}

// mainPortMetrics is nil if the metrics have a listener of their own.
func (s *Server) mainPortMetrics() func(tenant string) http.Handler {
	if s.settings.MetricsAddr != "" {
		return nil
	}
	return s.telemetry.CallerMetrics()
}
