// Package peer is the client for other A2A servers, behind both remote agents and peers as tools.
// It sends a message at most once, and follows whatever the peer makes of it until it settles.
package peer

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/outbound/bearer"
	"github.com/aura-gateway/aura/internal/wire"
)

const defaultMaxReplyBytes = 8 << 20

// Options are what all peers share. The zero value works.
type Options struct {
	// Client carries everything but gRPC. It must not follow redirects.
	Client *http.Client
	// MaxReplyBytes caps a reply, a card, and each event of a stream.
	MaxReplyBytes int
	Logger        *slog.Logger
}

// Client reaches one peer. It is safe for concurrent use.
type Client struct {
	config   *config.Peer
	options  Options
	location *url.URL
	// tokens is nil unless the peer has oauth or token_file.
	tokens *bearer.Source
	// fixed is set for a configured URL, and discovery for a card's.
	fixed     *endpoint
	discovery *discovery
	// grpc is one connection, since a card can only name endpoints at its own origin.
	grpc *grpcConnection
}

// endpoint is where and how to call.
type endpoint struct {
	binding
	protocol  string
	streaming bool
}

// binding is the protocol's operations on one transport. Each call takes ownership of its header,
// and each error is a *fault.
type binding interface {
	send(ctx context.Context, header http.Header, request *a2a.SendMessageRequest) (a2a.Event, error)
	stream(ctx context.Context, header http.Header, request *a2a.SendMessageRequest) events
	subscribe(ctx context.Context, header http.Header, id a2a.TaskID) events
	// get asks for so many messages of history, or with 0 leaves that to the peer.
	get(ctx context.Context, header http.Header, id a2a.TaskID, history int) (*a2a.Task, error)
	cancel(ctx context.Context, header http.Header, id a2a.TaskID) error
	// list returns the newest tasks of a conversation. 0.3 has no such operation.
	list(ctx context.Context, header http.Header, contextID string) ([]*a2a.Task, error)
}

// events is a stream. An error is its last element.
type events = iter.Seq2[a2a.Event, error]

// New returns a client for the peer. It does no I/O.
func New(cfg *config.Peer, options Options) (*Client, error) {
	location, err := url.Parse(cmp.Or(cfg.URL, cfg.CardURL))
	if err != nil || location.Hostname() == "" || (location.Scheme != "http" && location.Scheme != "https") {
		return nil, errors.New("a peer's address must be an http or https URL")
	}
	if options.Client == nil {
		options.Client = outbound.NewClient()
	}
	options.MaxReplyBytes = cmp.Or(options.MaxReplyBytes, defaultMaxReplyBytes)
	options.Logger = cmp.Or(options.Logger, slog.Default())

	c := &Client{config: cfg, options: options, location: location, tokens: bearer.New(bearer.Config(cfg.Token), options.Client)}
	c.grpc = &grpcConnection{location: location, maxReplyBytes: options.MaxReplyBytes}
	if cfg.URL != "" {
		c.fixed = c.newEndpoint(cmp.Or(cfg.Protocol, config.ProtocolJSONRPC), location, "", false)
	} else {
		c.discovery = newDiscovery(c)
	}
	return c, nil
}

func (c *Client) newEndpoint(protocol string, location *url.URL, tenant string, streaming bool) *endpoint {
	e := &endpoint{protocol: protocol, streaming: streaming}
	if c.config.Streaming != nil {
		e.streaming = *c.config.Streaming
	}
	if protocol == config.ProtocolLegacy {
		tenant = ""
	}
	if protocol == config.ProtocolGRPC {
		e.binding = &grpcBinding{connection: c.grpc, tenant: tenant}
	} else {
		e.binding = &httpBinding{options: c.options, location: location, dialect: dialectOf(protocol), rest: protocol == config.ProtocolREST, tenant: tenant}
	}
	if c.tokens != nil {
		e.binding = &tokenBinding{next: e.binding, tokens: c.tokens}
	}
	return e
}

func dialectOf(protocol string) wire.Dialect {
	if protocol == config.ProtocolLegacy {
		return wire.V03
	}
	return wire.V1
}

func (c *Client) endpoint(ctx context.Context) (*endpoint, error) {
	if c.fixed != nil {
		return c.fixed, nil
	}
	return c.discovery.endpoint(ctx)
}

// Profile returns what the peer's card last said, or nil if no card has been read. It never waits:
// a card that is missing or old is fetched in the background.
func (c *Client) Profile() *Profile {
	if c.discovery == nil {
		return nil
	}
	if known := c.discovery.peek(); known != nil {
		return &known.profile
	}
	return nil
}

// Close lets go of the client's connections. Dispatches that are under way run to their end.
func (c *Client) Close() error {
	c.grpc.retire()
	return nil
}
