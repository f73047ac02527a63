// Package mcp serves agents as the tools of an MCP server. It keeps nothing between requests, so any replica can take any.
//
// The official SDK negotiates the protocol, lists the tools and refuses what is malformed. A tool call is served here,
// because the SDK ties a cancel, and before 2026-07-28 the answer to a question, to the process that has the call.
// Here both act on the task, which the call then sees change.
package mcp

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	methodCall       = "tools/call"
	methodList       = "tools/list"
	methodInitialize = "initialize"
	methodCancelled  = "notifications/cancelled" //nolint:misspell // the protocol's spelling

	sessionHeader = "Mcp-Session-Id"
	// askingSuffix ends the session id of a client that can ask its user. The id grants nothing, so it is not signed.
	askingSuffix = ".asks"
)

// methods are those that are served. Only they label logs and metrics.
var methods = []string{methodCall, methodList, methodInitialize, methodCancelled, "server/discover", "ping", "notifications/initialized"}

// RoundTrip is the HTTP request that carries a message, and its reply.
type RoundTrip interface {
	// Name gives the method for logs and metrics, and the id for the reply.
	Name(method string, id []byte)
	// ReleaseBody lets a long wait not hold on to its request. Pass may not follow it.
	ReleaseBody()
	// Pass has another handler answer the request.
	Pass(handler http.Handler) error
	// Accept answers a message that has no result.
	Accept()
	// Event and KeepAlive make the reply an event stream.
	Event(write func(*wire.Writer)) error
	KeepAlive() error
	// Result ends the reply.
	Result(write func(*wire.Writer)) error
	// Draining reports whether the replica is shutting down.
	Draining() bool
}

// Server answers MCP messages. It is safe for concurrent use.
type Server struct {
	gateway *gateway.Gateway
	// origin is the gateway's public URL.
	origin string
	info   *sdk.Implementation
	sdk    http.Handler
}

// New returns a server whose tools are the gateway's agents.
func New(g *gateway.Gateway, origin, version string) *Server {
	s := &Server{gateway: g, origin: origin, info: &sdk.Implementation{Name: "aura-gateway", Version: version}}
	server := sdk.NewServer(s.info, &sdk.ServerOptions{
		Capabilities:              &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		SupportedProtocolVersions: revisions,
	})
	server.AddReceivingMiddleware(s.intercept)
	s.sdk = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // the gateway's own checks have been made
	})
	return s
}

type callKey struct{}

// Serve answers a body that is valid JSON.
func (s *Server) Serve(ctx context.Context, call *gateway.Call, header http.Header, body []byte, x RoundTrip) error {
	m, wellFormed := readMessage(header, body)
	if slices.Contains(methods, m.method) {
		x.Name(m.method, m.id)
	}
	call.RepliesInJSON = false // questions and answers are read here, and not only written out
	switch {
	case !wellFormed:
	case m.method == methodCall && m.id != nil && m.headersAgree(header):
		if info := s.find(call, m.tool); info != nil {
			x.ReleaseBody()
			return (&toolCall{Server: s, call: call, message: m, x: x}).serve(ctx, info)
		}
	case m.method == methodCancelled && m.id == nil && m.session != "":
		x.ReleaseBody()
		return accept(x, s.cancelRequest(ctx, call, m))
	case m.method == "" && m.id != nil:
		x.Name("elicitation/create", nil)
		x.ReleaseBody()
		return accept(x, s.takeResponse(ctx, call, m))
	}
	if err := s.admitToSDK(call, body); err != nil {
		return err
	}
	return x.Pass(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if m.method == methodInitialize {
			w.Header().Set(sessionHeader, newSession(m.canAsk))
		}
		s.sdk.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), callKey{}, call)))
	}))
}

func accept(x RoundTrip, err error) error {
	if err == nil {
		x.Accept()
	}
	return err
}

func newSession(canAsk bool) string {
	if canAsk {
		return rand.Text() + askingSuffix
	}
	return rand.Text()
}

// intercept gives each caller its own list, and turns off the rest of the SDK's features.
func (s *Server) intercept(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		call, _ := ctx.Value(callKey{}).(*gateway.Call)
		switch params, isCall := request.GetParams().(*sdk.CallToolParamsRaw); {
		case method == methodList:
			return s.list(call, request.GetExtra().Header.Get(revisionHeader)), nil
		case isCall && params != nil && s.find(call, params.Name) != nil:
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "a tool call must be well formed, and not in a batch"}
		case !slices.Contains(methods, method) && !strings.HasPrefix(method, "notifications/"):
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has only tools, and no " + method}
		}
		return next(ctx, method, request)
	}
}
