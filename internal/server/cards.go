package server

import (
	"bytes"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/card"
	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

func (x *roundTrip) card() error {
	s := x.server
	spec, audience := card.Spec{Agent: card.Neutral, Schemes: s.securitySchemes()}, "public"
	if id, inPath := x.Params.Get("agent"); inPath {
		found := s.Agents.Get(id)
		// A hidden agent shows its card only to someone who could call it.
		if found == nil || found.Info().Hidden && x.identify(tenancy.Use) != nil {
			return wire.Errorf(wire.ErrNoRoute, "no agent configuration found for model '%.256s'", id)
		}
		spec.Agent, spec.AtOwnURL = found.Info(), true
	} else if front := s.frontAgent(); front != nil && !front.Info().Hidden && !s.Directory.Load().HasTenants() {
		spec.Agent = front.Info()
	}
	document, etag, err := s.options.Cards.Document(x.ctx, spec)
	if err != nil {
		return err
	}
	if x.call.Tenant != nil {
		audience = "private"
	}
	if s.corsOf(x.Request) == cardCORS { // also with no Origin, for caches that ignore Vary
		x.Header("Access-Control-Allow-Origin", "*")
	}
	x.Header("Content-Type", "application/json")
	x.Header("Cache-Control", audience+", max-age=60")
	x.Header("ETag", etag)
	http.ServeContent(x.Writer, x.Request, "", time.Time{}, bytes.NewReader(document))
	return nil
}

// frontAgent is the agent that a request naming none would get, or nil.
func (s *Server) frontAgent() agent.Agent {
	if all := s.Agents.All(); len(all) == 1 {
		return all[0]
	}
	return s.Agents.Get(s.Settings.DefaultAgent)
}

func (s *Server) extendedCard(call *gateway.Call, tenant string) (card.Spec, error) {
	spec := card.Spec{Agent: card.Neutral, Schemes: s.securitySchemes(), AtOwnURL: call.AgentInPath}
	if len(spec.Schemes) == 0 {
		return spec, wire.Errorf(a2a.ErrUnsupportedOperation, "extended agent card not configured: this server has no authentication")
	}
	if err := call.CheckTenant(tenant); err != nil {
		return spec, err
	}
	if chosen, err := s.Pick(call); err == nil && (call.AgentInPath || !chosen.Info().Hidden) {
		spec.Agent = chosen.Info()
	}
	if !call.AgentInPath {
		spec.Catalogue = s.Listed(call)
	}
	return spec, nil
}

func (s *Server) securitySchemes() a2a.NamedSecuritySchemes {
	inForce, schemes := s.Directory.Load().Schemes(), a2a.NamedSecuritySchemes{}
	if inForce.Bearer {
		schemes["bearer"] = a2a.HTTPAuthSecurityScheme{Scheme: "bearer"}
	}
	if inForce.APIKey {
		schemes["apiKey"] = a2a.APIKeySecurityScheme{Location: a2a.APIKeySecuritySchemeLocationHeader, Name: "X-API-Key"}
	}
	if inForce.OIDCDiscoveryURL != "" {
		schemes["oidc"] = a2a.OpenIDConnectSecurityScheme{OpenIDConnectURL: inForce.OIDCDiscoveryURL}
	}
	return schemes
}
