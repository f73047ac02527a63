package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/rig"
)

const defaultConnections = 32

// trial is a server and the load to put on it.
type trial struct {
	rig.Setup
	// via is JSON-RPC 1.0 unless set.
	via         load.Binding
	connections int
	work        workload
}

func (t trial) on(server rig.Server) trial {
	t.Server = server
	return t
}

func (t trial) through(binding load.Binding) trial {
	t.via = binding
	switch binding {
	case load.GRPC:
		t.Args = []string{"--enable-grpc"}
	case load.MCP:
		t.Args = []string{"--enable-mcp"}
	}
	return t
}

func (t trial) withRedis() trial {
	t.Redis = true
	return t
}

func (t trial) over(connections int) trial {
	t.connections = connections
	return t
}

// session is a trial's fresh server, with connections to it.
type session struct {
	*bench
	*rig.Rig
	via  load.Binding
	pool load.Pool
	// length is how long to measure: that of the flag, unless the meter shortens it.
	length time.Duration
	// profileAs names the profile to take, and is empty for none.
	profileAs string
	cleanups  []func()
	// cases numbers the investigations, so that both sides of a row read the same logs.
	cases atomic.Int64
}

// try runs use against a fresh server.
func (b *bench) try(t trial, profileAs string, use func(*session) error) (err error) {
	s := &session{bench: b, via: cmp.Or(t.via, load.JSONRPC), length: b.length, profileAs: profileAs}
	t.Pprof = t.Pprof || profileAs != ""
	s.Rig, err = b.machine.Start(b.ctx, t.Setup)
	if err != nil {
		return err
	}
	defer func() {
		s.Close()
		for _, cleanup := range s.cleanups {
			cleanup()
		}
	}()
	s.pool, err = s.dial(cmp.Or(t.connections, defaultConnections))
	if err == nil {
		err = use(s)
	}
	if output := s.LastOutput(); err != nil && output != "" {
		err = fmt.Errorf("%w; the server last printed: %s", err, output[strings.LastIndexByte(output, '\n')+1:])
	}
	return err
}

// dial opens more connections, which last until the session ends.
func (s *session) dial(connections int) (load.Pool, error) {
	pool, err := s.via.DialPool(s.Address, connections)
	s.cleanups = append(s.cleanups, pool.Close)
	return pool, err
}

// profileName is the row's name, or empty if the flags ask for no profile.
func (b *bench) profileName(row string) string {
	if b.profile == "" {
		return ""
	}
	return row
}

var notInFileName = regexp.MustCompile(`[^a-z0-9.]+`)

var timedProfiles = map[string]string{"cpu": "profile", "trace": "trace"}

// profiled does the measured part of a trial, under the profile that the flags ask for.
func (s *session) profiled(measure func() error) error {
	if s.profileAs == "" {
		return measure()
	}
	saved := make(chan error, 1)
	if path, timed := timedProfiles[s.profile]; timed {
		go func() { saved <- s.saveProfile(fmt.Sprintf("%s?seconds=%.0f", path, max(1, s.length.Seconds()))) }()
	}
	if err := measure(); err != nil {
		return err
	}
	if s.profile == "heap" {
		return s.saveProfile("heap?gc=1")
	}
	return <-saved
}

func (s *session) saveProfile(query string) error {
	profile, err := s.Profile(query)
	if err != nil {
		return err
	}
	path := filepath.Join(s.machine.Bin, notInFileName.ReplaceAllString(strings.ToLower(s.profileAs), "-")+"."+s.profile+".prof")
	fmt.Fprintln(os.Stderr, "wrote", path)
	return os.WriteFile(path, profile, 0o600)
}
