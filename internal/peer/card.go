package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/aura-gateway/aura/internal/config"
)

// Profile is the part of a peer's card that may be shown to others. Callers do not modify it.
type Profile struct {
	Description             string
	Skills                  []a2a.AgentSkill
	InputModes, OutputModes []string
}

// card is what was learned from a peer's card.
type card struct {
	profile  Profile
	endpoint *endpoint
}

// fetchCard looks under the configured path and never above it, where another agent may live.
func (c *Client) fetchCard(ctx context.Context) (*card, error) {
	places := []*url.URL{c.location}
	if !strings.HasSuffix(c.location.Path, ".json") {
		places = []*url.URL{c.location.JoinPath(".well-known/agent-card.json"), c.location.JoinPath(".well-known/agent.json"), c.location}
	}
	var first error
	for _, place := range places {
		// All callers share the card, so it gets no caller's headers.
		published, err := withToken(ctx, c.tokens, c.config.Headers.For(nil), func(header http.Header) (*a2a.AgentCard, error) {
			return c.readCard(ctx, place, header)
		})
		if err == nil {
			return c.learn(published)
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (c *Client) readCard(ctx context.Context, place *url.URL, header http.Header) (*a2a.AgentCard, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, place.String(), nil)
	if err != nil {
		return nil, unreachable(err)
	}
	request.Header = header
	request.Header.Set("Accept", "application/json")
	// A server may choose its card by this, and take a request without it for 0.3.
	request.Header[versionHeader] = versions[dialectOf(c.config.Protocol)]
	response, err := c.options.Client.Do(request)
	if err != nil {
		return nil, unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusalIn(response)
	}
	body, err := readBody(response, c.options.MaxReplyBytes)
	if err != nil {
		return nil, err
	}
	published, err := parseCard(body)
	if err != nil {
		return nil, malformed(err.Error())
	}
	return published, nil
}

// parseCard reads a card of either version.
func parseCard(body []byte) (*a2a.AgentCard, error) {
	body, err := replyBounds.Accept(body)
	if err != nil {
		return nil, err
	}
	// The SDK lacks 0.3's default transport, and refuses valid schemes such as OAuth with two flows.
	// Credentials come from our own configuration, so the schemes are not needed.
	members := map[string]json.RawMessage{"preferredTransport": json.RawMessage(`"JSONRPC"`)}
	if err := json.Unmarshal(body, &members); err != nil {
		return nil, err
	}
	delete(members, "securitySchemes")
	body, err = json.Marshal(members)
	if err != nil {
		return nil, err
	}
	return a2av0.NewAgentCardParser()(body)
}

// learn picks the first interface that we speak and that is at the card's own origin, or stands for it.
func (c *Client) learn(published *a2a.AgentCard) (*card, error) {
	problem := &fault{reason: "It lists no interface that the gateway is set to speak"}
	for _, offered := range published.SupportedInterfaces {
		protocol := protocolOf(offered)
		if protocol == "" || protocol != cmp.Or(c.config.Protocol, protocol) {
			continue
		}
		address := offered.URL
		if protocol == config.ProtocolGRPC && !strings.Contains(address, "://") {
			address = c.location.Scheme + "://" + address
		}
		location, err := c.location.Parse(address)
		if err == nil && standsFor(location, c.location, protocol) {
			location.Scheme, location.Host = c.location.Scheme, c.location.Host
		}
		if err != nil || !sameOrigin(location, c.location) {
			problem = &fault{reason: "It points to an origin other than its own, which is never followed"}
			continue
		}
		location.User, location.Fragment = nil, ""
		return &card{c.profileOf(published), c.newEndpoint(protocol, location, offered.Tenant, published.Capabilities.Streaming)}, nil
	}
	return nil, problem
}

// standsFor reports whether an address is one that a server gives for itself when it does not know how it is
// reached: the address that it listens on, or its own name from behind a proxy that ends TLS. A port mapping
// says nothing of a second port, which is where gRPC usually is.
func standsFor(named, origin *url.URL, protocol string) bool {
	host := strings.ToLower(named.Hostname())
	address, _ := netip.ParseAddr(host) // a name gives the zero address, which is neither
	if host == "localhost" || address.IsLoopback() || address.IsUnspecified() {
		return protocol != config.ProtocolGRPC || named.Port() == origin.Port()
	}
	return named.Scheme == "http" && strings.EqualFold(named.Host, origin.Host)
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(hostPort(a), hostPort(b))
}

var currentProtocols = map[a2a.TransportProtocol]string{
	a2a.TransportProtocolJSONRPC:  config.ProtocolJSONRPC,
	a2a.TransportProtocolHTTPJSON: config.ProtocolREST,
	a2a.TransportProtocolGRPC:     config.ProtocolGRPC,
}

// protocolOf is empty for an interface that we do not speak.
func protocolOf(offered *a2a.AgentInterface) string {
	if offered == nil {
		return ""
	}
	switch major, _, _ := strings.Cut(string(offered.ProtocolVersion), "."); {
	case major == "1" || major == "":
		return currentProtocols[offered.ProtocolBinding]
	case major == "0" && offered.ProtocolBinding == a2a.TransportProtocolJSONRPC:
		return config.ProtocolLegacy
	default:
		return ""
	}
}

func (c *Client) profileOf(published *a2a.AgentCard) Profile {
	redact := c.redactor(c.config.Headers.For(nil)).Replace
	redactAll := func(texts []string) []string {
		for i, text := range texts {
			texts[i] = redact(text)
		}
		return texts
	}
	profile := Profile{Description: redact(published.Description), InputModes: mediaTypes(published.DefaultInputModes), OutputModes: mediaTypes(published.DefaultOutputModes)}
	for _, skill := range published.Skills {
		profile.Skills = append(profile.Skills, a2a.AgentSkill{
			ID: redact(skill.ID), Name: redact(skill.Name), Description: redact(skill.Description),
			Tags: redactAll(skill.Tags), Examples: redactAll(skill.Examples),
			InputModes: mediaTypes(skill.InputModes), OutputModes: mediaTypes(skill.OutputModes),
		})
	}
	return profile
}

// mediaTypes spells out "text", which most frameworks write for text/plain.
func mediaTypes(modes []string) []string {
	for i, mode := range modes {
		if mode == "text" {
			modes[i] = "text/plain"
		}
	}
	return modes
}
