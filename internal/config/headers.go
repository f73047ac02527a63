package config

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Headers are the headers configured for a tool server or a peer. All names are canonical.
type Headers struct {
	Static map[string]string
	// FromRequest maps an outbound name to the inbound header whose value replaces the static one.
	FromRequest map[string]string
}

// For returns the headers to send on behalf of a request with these inbound headers.
func (h Headers) For(inbound http.Header) http.Header {
	outbound := make(http.Header, len(h.Static)+len(h.FromRequest))
	for name, value := range h.Static {
		outbound[name] = []string{value}
	}
	for name, source := range h.FromRequest {
		if values := inbound[source]; len(values) > 0 {
			outbound[name] = []string{strings.Join(values, ", ")}
		}
	}
	return outbound
}

// Forwarded lists the inbound headers that For reads.
func (h Headers) Forwarded() []string {
	return slices.Sorted(maps.Values(h.FromRequest))
}
