package a2atest

import (
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

// Gateway is a running server, and a JSON-RPC client of it.
type Gateway struct {
	Client
	Server *testkit.Server
}

// Start is testkit.Start for a server with A2A enabled.
func Start(t testing.TB, options testkit.Options) Gateway {
	t.Helper()
	options.Args = append([]string{"--enable-a2a"}, options.Args...)
	server := testkit.Start(t, options)
	return Gateway{Client{URL: server.URL, Binding: RPC}, server}
}
