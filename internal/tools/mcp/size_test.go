package mcp

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

func TestLargeResultArrivesWholeAndOnce(t *testing.T) {
	t.Parallel()
	const line = `{"level":"warn","msg":"<nil> from \"C:\\api\"","ville":"Zürich"}` + "\n"
	const lines = 7_000_000 / len(line)
	onEachTransport(t, func(t *testing.T, cfg config.MCPServer) {
		twice := listed(t, newPool(t, Options{}).Source(cfg), from("ann"))["twice"]
		wantText(t, invoke(t.Context(), twice, from("ann"), mcptest.Arguments{Text: line, Times: lines}), strings.Repeat(line, lines))
	})
}

func TestReplyOverTheLimitFailsOnlyThatCall(t *testing.T) {
	t.Parallel()
	onEachTransport(t, func(t *testing.T, cfg config.MCPServer) {
		const limit = 20_000
		cfg.Shared = true
		source := newPool(t, Options{MaxReplyBytes: limit}).Source(cfg)
		ann, large := startTurn(t, source, from("ann")), listed(t, source, from("bob"))["large"]
		held := make(chan tools.Result)
		go func() { held <- ann.call("held", "") }()
		testkit.Eventually(t, "the other call runs", func() bool { return use(t, source, from("bob"), "holding", "").Text == "true" })

		wantText(t, invoke(t.Context(), large, from("bob"), mcptest.Arguments{Text: "x", Times: limit}), strings.Repeat("x", limit))
		for _, size := range []int{limit + 1, 3 * wireFactor * limit} {
			wantError(t, invoke(t.Context(), large, from("bob"), mcptest.Arguments{Text: "x", Times: size}), "limit of 20000 bytes")
		}
		use(t, source, from("bob"), "let_go", "")
		wantText(t, testkit.Receive(t, held), "done")
		wantText(t, ann.call("echo", "next"), "next")
	})
}

func TestEndlessReplyIsGivenUp(t *testing.T) {
	t.Parallel()
	for media, start := range map[string]string{mediaJSON: `{"result":"`, mediaEvents: `data: {"result":"`} {
		server := mcptest.Start(t, mcptest.Options{Intercept: func(w http.ResponseWriter, _ *http.Request, seen mcptest.Request) bool {
			if seen.Tool != "large" {
				return false
			}
			w.Header().Set("Content-Type", media)
			_, err := fmt.Fprint(w, start)
			for err == nil {
				_, err = fmt.Fprint(w, strings.Repeat("x", 4096))
			}
			return true
		}})
		ann := startTurn(t, newPool(t, Options{MaxReplyBytes: 5000}).Source(server.Config("s")), from("ann"))
		wantError(t, ann.call("large", ""), "limit of 5000 bytes")
		wantText(t, ann.call("echo", "next"), "next")
	}
}
