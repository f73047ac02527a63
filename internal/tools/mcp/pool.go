// Package mcp offers the tools of MCP servers. A session can hold state, and a server may tie it
// to the credential that opened it, so each one serves one caller with one set of headers.
package mcp

import (
	"cmp"
	"container/list"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/task"
)

// Options configure a Pool. Every zero field has a default.
type Options struct {
	Client *http.Client
	// MaxSessions bounds the sessions, child processes included, of all servers together.
	MaxSessions int
	// IdleTimeout is how long an unused session stays open.
	IdleTimeout time.Duration
	// MaxReplyBytes bounds one reply, and a server's whole list of tools.
	MaxReplyBytes int
	// Version is the gateway's, which servers are told.
	Version string
	Logger  *slog.Logger
}

var (
	errPoolFull   = errors.New("every session of the pool is in use")
	errPoolClosed = errors.New("the pool is closed")
)

// Pool keeps sessions warm. It is safe for concurrent use.
type Pool struct {
	options Options
	// patience is how long a turn waits for a session to open, or for its list of tools.
	patience time.Duration
	running  sync.WaitGroup

	mu       sync.Mutex
	sessions map[sessionKey]*session
	// idle holds the sessions with no user, longest unused first.
	idle   list.List
	closed bool
}

type sessionKey struct {
	source *source
	// caller is zero for a shared server.
	caller  task.Caller
	headers [sha256.Size]byte
}

// seat is the part of a session that the pool's lock guards.
type seat struct {
	users     int
	idleEntry *list.Element
	idleTimer *time.Timer
}

// NewPool returns an empty pool.
func NewPool(options Options) *Pool {
	if options.Client == nil {
		options.Client = outbound.NewClient()
	}
	options.MaxSessions = cmp.Or(options.MaxSessions, 256)
	options.IdleTimeout = cmp.Or(options.IdleTimeout, 5*time.Minute)
	options.MaxReplyBytes = cmp.Or(options.MaxReplyBytes, 8<<20)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	return &Pool{options: options, patience: 10 * time.Second, sessions: map[sessionKey]*session{}}
}

// Close ends every session, and returns once their child processes are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.sessions {
		p.removeLocked(s)
		s.close()
	}
	p.mu.Unlock()
	p.running.Wait()
}

// acquire returns the key's session, which may still be opening. The caller releases it.
func (p *Pool) acquire(ctx context.Context, key sessionKey, header http.Header) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errPoolClosed
	}
	s := p.sessions[key]
	if s == nil {
		if len(p.sessions) >= p.options.MaxSessions {
			oldest := p.idle.Front()
			if oldest == nil {
				return nil, errPoolFull
			}
			p.removeLocked(oldest.Value.(*session))
		}
		s = newSession(ctx, key, header)
		p.sessions[key] = s
		p.running.Go(s.run)
	}
	p.wakeLocked(s)
	s.users++
	return s, nil
}

func (p *Pool) release(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.users--; s.users > 0 {
		return
	}
	if p.sessions[s.key] != s {
		s.close()
		return
	}
	entry := p.idle.PushBack(s)
	s.idleEntry = entry
	s.idleTimer = time.AfterFunc(p.options.IdleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.idleEntry == entry {
			p.removeLocked(s)
		}
	})
}

// retire gives the session no new users, and closes it after its last one.
func (p *Pool) retire(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.removeLocked(s)
}

func (p *Pool) removeLocked(s *session) {
	if p.sessions[s.key] != s {
		return
	}
	delete(p.sessions, s.key)
	p.wakeLocked(s)
	if s.users == 0 {
		s.close()
	}
}

func (p *Pool) wakeLocked(s *session) {
	if s.idleEntry != nil {
		p.idle.Remove(s.idleEntry)
		s.idleTimer.Stop()
		s.idleEntry = nil
	}
}
