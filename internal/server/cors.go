package server

import (
	"net/http"
	"strings"

	"github.com/rs/cors"

	"github.com/aura-gateway/aura/internal/server/chat"
)

// corsFor lets pages of these origins call with any header. They get no cookies sent, so a page must hold its own credential.
func corsFor(origins []string, methods ...string) *cors.Cors {
	const preflightSeconds = 600
	return cors.New(cors.Options{
		AllowedOrigins: origins, AllowedMethods: methods, AllowedHeaders: []string{"*"}, MaxAge: preflightSeconds,
		ExposedHeaders: []string{
			"Retry-After", "WWW-Authenticate", "ETag", "Mcp-Session-Id", "X-Should-Retry", chat.SessionHeader, chat.IgnoredHeader, chat.UnavailableHeader,
		},
	})
}

var cardCORS = corsFor([]string{"*"}, http.MethodGet)

func (s *Server) allowOrigins() {
	if origins := s.Settings.CORSAllow; len(origins) > 0 {
		s.cors = corsFor(origins, http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete)
		for _, origin := range origins {
			// Adding an origin fails only for "*". This check applies only on a server with no credential, where the
			// settings refuse "*".
			_ = s.crossOrigin.AddTrustedOrigin(origin)
		}
	}
}

// corsOf returns the rules for a request, or nil if no other origin may make it.
func (s *Server) corsOf(request *http.Request) *cors.Cors {
	// Another site's page may not read what a server that is only for this machine has to offer.
	if request.Method != http.MethodPost && isCardPath(request.URL.Path) && !s.Settings.LocalOnly() {
		return cardCORS
	}
	return s.cors
}

func isCardPath(path string) bool {
	return strings.HasSuffix(path, "/.well-known/agent-card.json") || strings.HasSuffix(path, "/.well-known/agent.json")
}
