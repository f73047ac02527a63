package server

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/aura-gateway/aura/api"
	"github.com/aura-gateway/aura/internal/wire"
)

// binding is a way of spelling requests, replies and errors.
type binding string

const (
	bindingREST   binding = "rest"
	bindingRPC    binding = "jsonrpc"
	bindingLegacy binding = "jsonrpc_0_3"
	bindingGRPC   binding = "grpc"
	bindingChat   binding = "chat"
	// bindingPlain is for cards, health checks and files. Its errors look like REST's.
	bindingPlain binding = "http"
)

// Route is one thing that the server answers.
type Route struct {
	Method string
	// Path is a template, as in OpenAPI.
	Path string
	// Public routes need no credential.
	Public bool

	binding binding
	// name labels logs and metrics. JSON-RPC replaces it once it knows the method.
	name   string
	handle func(*roundTrip) error
}

// Routes lists every route. Nothing is mounted in any other way.
func (s *Server) Routes() []Route { return s.routes }

const agentPrefix = "/agents/{agent}"

func (s *Server) mountAll() {
	s.routes = []Route{
		{http.MethodGet, "/health", true, bindingPlain, "health", (*roundTrip).health},
		{http.MethodGet, "/ready", true, bindingPlain, "ready", (*roundTrip).ready},
		{http.MethodGet, "/v1/models", false, bindingChat, "models", (*roundTrip).models},
		{http.MethodGet, "/v1/models/{model}", false, bindingChat, "model", (*roundTrip).model},
		{http.MethodPost, "/v1/chat/completions", false, bindingChat, "chat", (*roundTrip).chat},
		{http.MethodDelete, "/v1/conversations/{contextId}", false, bindingPlain, "erase_conversation", (*roundTrip).eraseConversation},
		{http.MethodGet, mePath, false, bindingPlain, "me", (*roundTrip).me},
		{http.MethodGet, "/openapi.yaml", false, bindingPlain, "openapi", (*roundTrip).openAPI},
	}
	s.routes = append(s.routes, adminRoutes()...)
	s.routes = append(s.routes, approvalRoutes()...)
	s.routes = append(s.routes, triggerRoute)
	if s.Settings.EnableMCP {
		s.routes = append(s.routes, s.mcpRoutes()...)
	}
	if s.Settings.TenantsPath != "" {
		s.routes = append(s.routes, Route{http.MethodGet, "/v1/usage", false, bindingPlain, "usage", (*roundTrip).usage})
	}
	if s.options.Metrics != nil {
		s.routes = append(s.routes, Route{http.MethodGet, "/metrics", false, bindingPlain, "metrics", (*roundTrip).metrics})
	}
	if s.Settings.EnableA2A {
		s.routes = append(s.routes, s.a2aRoutes()...)
	}
	if s.ServesConsole() {
		s.routes = append(s.routes, consoleRoutes()...)
	}
	if s.Settings.EnableGRPC {
		s.routes = append(s.routes, s.grpcRoutes()...)
	}

	// To Gin a colon starts a parameter, so "{id}:cancel" shares the route of "{id}".
	type pattern struct{ method, path string }
	byVerb := map[pattern]map[string]*Route{}
	for i := range s.routes {
		route := &s.routes[i]
		path, verb, hasVerb := strings.Cut(route.Path, "}:")
		if hasVerb {
			path += "}"
		}
		key := pattern{route.Method, strings.NewReplacer(":", `\:`, "{", ":", "}", "").Replace(path)}
		if byVerb[key] == nil {
			byVerb[key] = map[string]*Route{}
			s.engine.Handle(key.method, key.path, s.dispatch(byVerb[key], strings.HasSuffix(path, "{id}")))
		}
		byVerb[key][verb] = route
	}
	s.engine.NoRoute(func(c *gin.Context) { s.serve(c, &noRoute) })
}

func (s *Server) a2aRoutes() []Route {
	routes := []Route{
		{http.MethodPost, "/", false, bindingLegacy, "unknown", rpcIn(wire.V03)},
		{http.MethodPost, agentPrefix, false, bindingRPC, "unknown", rpcIn(wire.V1, wire.V03)},
	}
	for _, prefix := range []string{"", agentPrefix} {
		for _, file := range []string{"agent-card.json", "agent.json"} {
			public := prefix == "" || s.Settings.TenantsPath == ""
			routes = append(routes, Route{http.MethodGet, prefix + "/.well-known/" + file, public, bindingPlain, "card", (*roundTrip).card})
		}
		routes = append(routes, Route{http.MethodPost, prefix + "/a2a/v1/rpc", false, bindingRPC, "unknown", rpcIn(wire.V1)})
		for _, base := range []string{prefix + "/a2a/v1", prefix + "/a2a/v1/{tenant}"} {
			for _, op := range operations {
				for _, line := range op.rest {
					method, path, _ := strings.Cut(line, " ")
					routes = append(routes, Route{method, base + path, false, bindingREST, op.names[wire.V1], restHandler(op)})
				}
			}
		}
	}
	return routes
}

var noRoute = Route{Public: true, binding: bindingPlain, name: "unknown", handle: func(*roundTrip) error {
	return wire.Errorf(wire.ErrNoRoute, "no such route")
}}

func (s *Server) dispatch(byVerb map[string]*Route, takesVerb bool) gin.HandlerFunc {
	return func(c *gin.Context) {
		var verb string
		if takesVerb {
			id := &c.Params[len(c.Params)-1]
			id.Value, verb, _ = strings.Cut(id.Value, ":")
		}
		route := byVerb[verb]
		if route == nil {
			route = &noRoute
		}
		s.serve(c, route)
	}
}

func (x *roundTrip) openAPI() error {
	x.Data(http.StatusOK, "application/yaml", api.OpenAPI)
	return nil
}

func (x *roundTrip) metrics() error {
	x.server.options.Metrics(x.call.Caller.Tenant).ServeHTTP(x.Writer, x.Request)
	return nil
}
