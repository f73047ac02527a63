package mcp

import (
	"crypto/rand"
	"encoding/hex"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
)

// A token names the state that a server keeps for a task, and is stored with the task. One for streamable
// HTTP holds all that another replica needs to carry on: "<digest of the URL> <version> <session id>". One
// for stdio or sse is random, since that state ends with the process or the stream.

func (s *session) newToken() string {
	t, overHTTP := s.conn.transport.(*streamable)
	switch {
	case s.conn.sessionless() || overHTTP && t.sessionID == "":
		return ""
	case overHTTP:
		return s.source.tokenPrefix() + s.conn.version + " " + t.sessionID
	}
	return rand.Text()
}

// tokenPrefix keeps a session's id from going to another server after the agent's file has changed.
func (s *source) tokenPrefix() string {
	digest := task.Digest(s.cfg.URL)
	return hex.EncodeToString(digest[:8]) + " "
}

// resumable reports whether the server's sessions outlast our connection to it.
func (s *source) resumable() bool { return s.cfg.Transport == config.TransportStreamable }

// resume returns a conn to the token's session, or nil if that cannot be reached from here. It does no
// I/O and needs no closing: the replica that opened a session is the only one to end it.
func (s *source) resume(token string) *conn {
	rest, sameServer := strings.CutPrefix(token, s.tokenPrefix())
	version, id, _ := strings.Cut(rest, " ")
	if !sameServer || !s.resumable() || s.origin == nil || id == "" {
		return nil
	}
	return &conn{pool: s.pool, version: version, transport: &streamable{
		origin: s.origin, maxFrameBytes: s.pool.maxFrameBytes, sessionID: id, notified: func(string) {},
	}}
}
