package aura

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/reload"
	"github.com/aura-gateway/aura/internal/tenancy"
)

// watchedFiles are files that load together. Each set reloads by itself, so that a bad agent file
// cannot keep a revoked key working.
type watchedFiles struct {
	name    string
	watcher *reload.Watcher
	load    func() error
}

func (s *Server) loadFiles() error {
	s.files = []*watchedFiles{
		{"agents", reload.NewWatcher(s.settings.ConfigPaths...), s.loadAgents},
		{"tenants", reload.NewWatcher(s.settings.TenantsPath), s.loadTenants},
	}
	if s.settings.TLSCert != "" {
		s.files = append(s.files, &watchedFiles{"certificate", reload.NewWatcher(s.settings.TLSCert, s.settings.TLSKey), s.loadCertificate})
	}
	var errs []error
	for _, files := range s.files {
		errs = append(errs, files.load())
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.checkGrants()
}

func (s *Server) checkGrants() error {
	var infos []*agent.Info
	for _, a := range s.agents.All() {
		infos = append(infos, a.Info())
	}
	warnings, err := s.directory.Load().CheckGrants(infos)
	for _, warning := range warnings {
		s.logger.Warn(warning)
	}
	return err
}

// Reload reads the agent files, the tenants file and the certificate again, as the server does by
// itself when they change. Running turns keep what they started with. A set that has a bad file stays
// as it was, and the error is logged and returned.
func (s *Server) Reload() error {
	var errs []error
	for _, files := range s.files {
		errs = append(errs, s.reload(files))
	}
	return errors.Join(errs...)
}

func (s *Server) reload(files *watchedFiles) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if err := files.load(); err != nil {
		s.logger.Error("reload failed; keeping the previous configuration", "files", files.name, "error", err)
		return err
	}
	// The agents and the tenants may change one after the other, so a mismatch refuses neither.
	if err := s.checkGrants(); err != nil {
		s.logger.Warn("the tenants file does not match the agents", "error", err)
	}
	s.logger.Info("reloaded", "files", files.name)
	return nil
}

func (s *Server) watchFiles(ctx context.Context) {
	for _, files := range s.files {
		go files.watcher.Run(ctx, func() { _ = s.reload(files) }) // it logs its own failure
	}
}

func (s *Server) loadTenants() (err error) {
	options := tenancy.Options{Token: s.settings.Token, UserHeader: s.settings.UserHeader, Client: s.client, Previous: s.directory.Load()}
	if path := s.settings.TenantsPath; path != "" {
		if options.Tenants, err = config.LoadTenants(path, os.LookupEnv); err != nil {
			return err
		}
	}
	directory, err := tenancy.New(options)
	if err == nil {
		s.directory.Store(directory)
	}
	return err
}

func (s *Server) loadCertificate() error {
	certificate, err := tls.LoadX509KeyPair(s.settings.TLSCert, s.settings.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	s.certificate.Store(&certificate)
	return nil
}
