// Package mcptest is an MCP server for tests, on the official SDK. It records the requests that
// it gets and counts what its tools do.
//
//	tools := mcptest.Start(t, mcptest.Options{})
//	config := model.AgentTOML("helper") + tools.TOML("files")
package mcptest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/config"
)

// Options say how a server behaves.
type Options struct {
	// Transport is config.TransportStreamable, the default, or config.TransportSSE.
	Transport string
	// Stateless serves the protocol that has no sessions, and JSON replies without event streams.
	Stateless, JSON bool
	// PageSize is how many tools a page of the list holds.
	PageSize int
	// Intercept sees each request first, and reports whether it has answered it.
	Intercept func(w http.ResponseWriter, r *http.Request, seen Request) (answered bool)
}

// Request is one HTTP request that the server got.
type Request struct {
	// Method is the JSON-RPC method, or the HTTP one if there is none.
	Method    string
	Header    http.Header
	Tool      string
	Arguments string
}

// Server is a running MCP server with the tools of NewTools.
type Server struct {
	*Tools
	URL string

	options     Options
	http        *httptest.Server
	handler     atomic.Pointer[http.Handler]
	connections atomic.Int64

	mu       sync.Mutex
	requests []Request
}

// Start serves on loopback until the test ends.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	options.Transport = cmp.Or(options.Transport, config.TransportStreamable)
	s := &Server{Tools: NewTools(options.PageSize), options: options}
	s.ForgetSessions()
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.http.Start()
	s.URL = s.http.URL + "/mcp"
	t.Cleanup(func() {
		s.Stop()
		s.Release()
	})
	return s
}

// ForgetSessions makes every session unknown, as a restart does.
func (s *Server) ForgetSessions() {
	server := func(*http.Request) *sdk.Server { return s.MCP }
	var handler http.Handler = sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{
		Stateless: s.options.Stateless, JSONResponse: s.options.JSON, PropagateRequestCancellation: true,
	})
	if s.options.Transport == config.TransportSSE {
		handler = sdk.NewSSEHandler(server, nil)
	}
	s.handler.Store(&handler)
}

// Stop takes the server down.
func (s *Server) Stop() { _ = s.http.Config.Close() }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var message struct {
		Method string
		Params struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	_ = json.Unmarshal(body, &message) // GET and DELETE have no body
	seen := Request{
		Method: cmp.Or(message.Method, r.Method), Header: r.Header.Clone(),
		Tool: message.Params.Name, Arguments: string(message.Params.Arguments),
	}
	s.mu.Lock()
	s.requests = append(s.requests, seen)
	s.mu.Unlock()
	if s.options.Intercept == nil || !s.options.Intercept(w, r, seen) {
		(*s.handler.Load()).ServeHTTP(w, r)
	}
}

// Requests returns the requests with any of these methods, or all with none, in order of arrival.
func (s *Server) Requests(methods ...string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return len(methods) > 0 && !slices.Contains(methods, r.Method)
	})
}

// Openings is how many sessions have been opened. Unlike Sessions it leaves out the brief ones in
// which the SDK refuses server/discover.
func (s *Server) Openings() int { return len(s.Requests("initialize")) }

// Connections is how many TCP connections the server has accepted.
func (s *Server) Connections() int { return int(s.connections.Load()) }

// TOML is the server's table in an agent file, with any more lines of it.
func (s *Server) TOML(name string, lines ...string) string {
	return fmt.Sprintf("\n[mcp.servers.%s]\ntransport = %q\nurl = %q\n%s\n", name, s.options.Transport, s.URL, strings.Join(lines, "\n"))
}

// Config is the same table, for tests in one process.
func (s *Server) Config(name string) config.MCPServer {
	return config.MCPServer{Name: name, Transport: s.options.Transport, URL: s.URL}
}
