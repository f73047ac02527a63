package server

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/gin-gonic/gin"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/server/mcp"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	bindingMCP binding = "mcp"

	mcpPath              = "/mcp"
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
)

func (s *Server) mcpRoutes() []Route {
	tools := mcp.New(s.Gateway, s.options.Cards.Origin, s.options.Version)
	serve := func(x *roundTrip) error { return x.serveMCP(tools) }
	return []Route{
		{http.MethodPost, mcpPath, false, bindingMCP, "unknown", serve},
		// Clients try these two, and take anything but 405 for a fault.
		{http.MethodGet, mcpPath, false, bindingMCP, "unknown", serve},
		{http.MethodDelete, mcpPath, false, bindingMCP, "unknown", serve},
		{http.MethodGet, resourceMetadataPath, true, bindingPlain, "resource_metadata", (*roundTrip).resourceMetadata},
		{http.MethodGet, resourceMetadataPath + mcpPath, true, bindingPlain, "resource_metadata", (*roundTrip).resourceMetadata},
	}
}

func (x *roundTrip) serveMCP(tools *mcp.Server) error {
	if !x.server.trustsOrigin(x.Request) {
		return wire.Errorf(a2a.ErrUnauthorized, "a web page from this origin may not use %s; name it in --cors-allow", mcpPath)
	}
	if x.Request.Method != http.MethodPost {
		x.Header("Allow", http.MethodPost)
		return x.send(http.StatusMethodNotAllowed, []byte(`{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"only POST is served"}}`))
	}
	body, err := x.readJSON(false)
	if err != nil {
		x.notRPC = true
		return err
	}
	return tools.Serve(x.ctx, &x.call, x.Request.Header, body, mcpRoundTrip{x})
}

// trustsOrigin does not take a match with Host for proof, since a page that rebinds its own name has one.
func (s *Server) trustsOrigin(request *http.Request) bool {
	origin, allowed := request.Header.Get("Origin"), s.Settings.CORSAllow
	if origin == "" || slices.Contains(allowed, origin) || slices.Contains(allowed, "*") {
		return true
	}
	page, err := url.Parse(origin)
	return err == nil && page.Host != "" &&
		(strings.HasPrefix(s.options.Cards.Origin+"/", origin+"/") || page.Host == request.Host && config.Loopback(page.Hostname()))
}

// resourceMetadata tells MCP clients where to get a token, as RFC 9728 describes.
func (x *roundTrip) resourceMetadata() error {
	issuer := x.server.Directory.Load().Schemes().OIDCIssuer
	if issuer == "" {
		return wire.Errorf(wire.ErrNoRoute, "this server has no OIDC issuer")
	}
	x.JSON(http.StatusOK, gin.H{
		"resource": x.server.options.Cards.Origin + mcpPath, "resource_name": "Aura Gateway",
		"authorization_servers": []string{issuer}, "bearer_methods_supported": []string{"header"},
	})
	return nil
}

// challenge is the WWW-Authenticate header of a refused login.
func (x *roundTrip) challenge() string {
	const plain = `Bearer realm="aura"`
	if x.binding != bindingMCP || x.server.Directory.Load().Schemes().OIDCIssuer == "" {
		return plain
	}
	return plain + `, resource_metadata="` + x.server.options.Cards.Origin + resourceMetadataPath + mcpPath + `"`
}

// mcpRoundTrip is an mcp.RoundTrip.
type mcpRoundTrip struct{ x *roundTrip }

func (m mcpRoundTrip) Name(method string, id []byte) { m.x.method, m.x.rpcID = method, bytes.Clone(id) }

func (m mcpRoundTrip) ReleaseBody() { m.x.releaseBody() }

func (m mcpRoundTrip) Pass(handler http.Handler) error {
	x := m.x
	request := x.Request.WithContext(x.ctx)
	request.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(x.body.Bytes(), []byte("\uFEFF"))))
	x.answered = true
	handler.ServeHTTP(x.Writer, request)
	if status := x.Writer.Status(); status >= http.StatusBadRequest {
		return wire.Errorf(a2a.ErrInvalidRequest, "the MCP request got status %d", status)
	}
	return nil
}

func (m mcpRoundTrip) Accept() { m.x.begin(http.StatusAccepted) }

func (m mcpRoundTrip) Draining() bool { return m.x.server.unready.Load() }

func (m mcpRoundTrip) KeepAlive() error { return m.x.sendFrames([]byte(": keep-alive\n\n"), true) }

func (m mcpRoundTrip) Event(write func(*wire.Writer)) error { return m.event(write, true) }

func (m mcpRoundTrip) Result(write func(*wire.Writer)) error {
	if !m.x.streaming {
		return m.x.reply(write)
	}
	return m.event(func(w *wire.Writer) { m.x.envelop(w, "result", write) }, false)
}

func (m mcpRoundTrip) event(write func(*wire.Writer), flush bool) error {
	w := wire.GetWriter(wire.V1)
	defer w.Release()
	w.Spill = func(start []byte) { _ = m.x.sendFrames(start, false) } // the last write then fails too
	w.RawStr("data: ")
	write(w)
	w.RawStr("\n\n")
	return m.x.sendFrames(w.Buf, flush)
}
