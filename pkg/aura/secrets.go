package aura

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/seal"
)

// prepareSecrets reads the seal keys, and sets up the audit log with what it must keep out of its lines.
func (s *Server) prepareSecrets() (err error) {
	s.sealKeys, err = seal.Parse(s.settings.SealKey)
	fixed := slices.Concat(audit.SecretsIn(os.Environ()), s.sealKeys)
	s.audit = audit.New(audit.Options{Path: s.settings.AuditLog, Stderr: os.Stderr, Logger: s.logger, Secrets: func(text string) []string {
		held := slices.DeleteFunc(slices.Clone(fixed), func(secret string) bool { return !strings.Contains(text, secret) })
		return append(held, s.directory.Load().KeysIn(text)...)
	}})
	s.telemetry.WatchAudit(s.audit.Failing)
	if err != nil {
		return fmt.Errorf("AURA_SEAL_KEY: %w", err)
	}
	return nil
}

// openSecrets makes sure of the audit log, and gives a store of one process a seal key if it has none. The store must
// be open, since its lock keeps other processes out of its folder.
func (s *Server) openSecrets() error {
	if err := s.audit.Open(); err != nil {
		return fmt.Errorf("--audit-log: %w", err)
	}
	switch chosen := s.settings.Store; {
	case chosen.Backend == "memory" && len(s.sealKeys) == 0:
		s.sealKeys = seal.Keys{seal.NewKey()}
	case chosen.Backend == "file": // its own key still opens what it sealed before AURA_SEAL_KEY was set
		kept, err := seal.KeptIn(filepath.Join(chosen.Dir, "seal.key"), len(s.sealKeys) == 0)
		s.sealKeys = append(s.sealKeys, kept...)
		return err
	case len(s.sealKeys) == 0 && s.guard != nil:
		s.logger.Warn("AURA_SEAL_KEY is not set, so Redis holds the credentials of callers' webhooks in the clear")
	}
	return nil
}
