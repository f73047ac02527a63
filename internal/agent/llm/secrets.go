package llm

import (
	"net/http"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/config"
)

const hidesArgumentsNote = "The arguments hold a credential from the request's headers, which the audit log must not record, so the tool did not run."

// hidesArguments reports whether the audit log would blank text that the caller chose. Such a call must not run, or a
// caller could keep any word off the record by also sending it as a credential.
func (r *run) hidesArguments(c *call) bool {
	return r.request.Audit != nil && audit.Holds(c.made.Arguments, r.callersSecrets(r.request.Header))
}

// secrets is as agent.Info's Secrets.
func (a *Agent) secrets(inbound http.Header) []string {
	secrets := a.callersSecrets(inbound)
	for _, model := range a.cfg.Models() {
		secrets = append(secrets, model.APIKey)
	}
	for _, vectors := range a.cfg.Knowledge.VectorStores {
		secrets = append(secrets, vectors.APIKey, vectors.Embedder.APIKey)
	}
	for _, server := range a.cfg.MCPServers {
		for name, value := range server.Env {
			secrets = append(secrets, audit.SecretsIn([]string{name + "=" + value})...)
		}
	}
	a.eachDestination(func(headers config.Headers, token config.Token) {
		secrets = append(secrets, token.ClientSecret)
		for name, value := range headers.Static {
			secrets = append(secrets, audit.SecretsInHeader(name, value)...)
		}
	})
	return secrets
}

// callersSecrets lists the credentials among the inbound headers that the agent forwards, or that its delegates might.
func (a *Agent) callersSecrets(inbound http.Header) (secrets []string) {
	a.eachDestination(func(headers config.Headers, _ config.Token) {
		for name, source := range headers.FromRequest {
			secrets = append(secrets, audit.SecretsInForwarded(inbound[source], name, source)...)
		}
	})
	if len(a.info.Delegates) > 0 {
		for name, values := range inbound {
			secrets = append(secrets, audit.SecretsInForwarded(values, name)...)
		}
	}
	return secrets
}

// eachDestination visits what the agent sends to its approval webhook, its servers and its peers.
func (a *Agent) eachDestination(visit func(config.Headers, config.Token)) {
	if hook := a.cfg.ApprovalWebhook; hook != nil {
		visit(hook.Headers, config.Token{})
	}
	for _, server := range a.cfg.MCPServers {
		visit(server.Headers, server.Token)
	}
	for _, external := range a.cfg.ExternalAgents {
		if external.Peer != nil {
			visit(external.Peer.Headers, external.Peer.Token)
		}
	}
}
