package server

import (
	"cmp"
	"net/http"

	"github.com/aura-gateway/aura/internal/console"
)

// ServesConsole reports whether the console is mounted. It is a client of the A2A routes.
func (s *Server) ServesConsole() bool { return s.Settings.EnableA2A && !s.Settings.DisableConsole }

func consoleRoutes() []Route {
	route := func(path, folder string) Route {
		return Route{Method: http.MethodGet, Path: path, Public: true, binding: bindingPlain, name: "console", handle: func(x *roundTrip) error {
			if !console.Serve(x.Writer, x.Request, folder+cmp.Or(x.Param("file"), console.Page)) {
				return noRoute.handle(x)
			}
			return nil
		}}
	}
	return []Route{
		route("/console", ""),
		route("/console/{file}", ""),
		route("/console/third_party/{file}", "third_party/"),
	}
}
