package tools_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func TestInterleavedCallersKeepTheirOwnAuthorization(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{config.TransportStreamable, config.TransportSSE} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			tools, model := mcptest.Start(t, mcptest.Options{Transport: transport}), modeltest.Start(t, mcptest.FollowPrompt)
			server, client := startGateway(t, model.AgentTOML("a")+tools.TOML("notes", `headers_from_request = { authorization = "authorization" }`),
				"--user-header", "X-User-Id", "--debug")
			var turns sync.WaitGroup
			for i := range 20 {
				user := []string{"ann", "bob"}[i%2]
				caller := client.On(a2atest.HTTP[i%3]).With("X-User-Id", user).With("Authorization", "Bearer secret-of-"+user)
				turns.Go(func() {
					testkit.Same(t, answer(t, caller, fmt.Sprintf("echo %[1]s & echo %[1]s; echo %[1]s", user)), user+" | "+user+" | "+user)
				})
			}
			turns.Wait()

			calls := tools.Requests("tools/call")
			testkit.Same(t, len(calls), 60)
			for _, call := range calls {
				testkit.Same(t, call.Arguments, fmt.Sprintf(`{"text":%q}`, strings.TrimPrefix(call.Header.Get("Authorization"), "Bearer secret-of-")))
			}
			testkit.Same(t, tools.Openings(), 2)
			testkit.Lacks(t, server.FinalLogs(t), "secret-of-")
		})
	}
}

func TestOnlyMappedHeadersAreForwarded(t *testing.T) {
	t.Parallel()
	tools, model := mcptest.Start(t, mcptest.Options{}), modeltest.Start(t, mcptest.FollowPrompt)
	_, client := startGateway(t, model.AgentTOML("a")+tools.TOML("notes",
		`headers = { X-Team = "static" }`, `headers_from_request = { x-agent = "X-AURA-MODEL", x-team = "x-caller-team" }`))
	answer(t, client.With("x-aura-model", "a").With("X-Caller-Team", "blue").With("X-Other", "private"), "echo a")
	answer(t, client, "echo b")

	var seen [][]string
	for _, call := range tools.Requests("tools/call") {
		seen = append(seen, []string{call.Header.Get("X-Agent"), call.Header.Get("X-Team"), call.Header.Get("X-Other")})
	}
	testkit.Same(t, seen, [][]string{{"a", "blue", ""}, {"", "static", ""}})
}

func TestCallersShareASessionOnlyIfTheTableSaysSo(t *testing.T) {
	t.Parallel()
	own, shared := mcptest.Start(t, mcptest.Options{}), mcptest.Start(t, mcptest.Options{})
	model := modeltest.Start(t, mcptest.FollowPrompt)
	_, client := startGateway(t, model.AgentTOML("a")+own.TOML("own")+shared.TOML("shared", "shared = true"), "--user-header", "X-User-Id")
	for _, user := range []string{"ann", "bob", "ann"} {
		testkit.Same(t, answer(t, client.With("X-User-Id", user), "own_echo a & shared_echo b"), "a | b")
	}
	testkit.Same(t, []int{own.Openings(), shared.Openings()}, []int{2, 1})
}
