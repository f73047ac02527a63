package mcptest

import (
	"context"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

type sessionKey struct{}

// AddStateful offers two tools that keep state in the session:
//
//	use   selects the text as the target, and returns "using <text>"
//	wipe  returns "wiped <target>", which is "production" until the session has selected another
func (t *Tools) AddStateful() {
	var targets sync.Map
	t.Add(&sdk.Tool{Name: "use"}, func(ctx context.Context, a Arguments) (string, error) {
		targets.Store(ctx.Value(sessionKey{}), a.Text)
		return "using " + a.Text, nil
	})
	t.Add(&sdk.Tool{Name: "wipe"}, func(ctx context.Context, _ Arguments) (string, error) {
		target, _ := targets.LoadOrStore(ctx.Value(sessionKey{}), "production")
		return "wiped " + target.(string), nil
	})
}
