// Package bill_test checks what long investigations through the built binary cost at Anthropic's prices.
package bill_test

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/claudetest"
	"github.com/aura-gateway/aura/internal/testkit/investigation"
)

const agentFile = `
[agent]
name = "investigator"
system_prompt = "Find the cause."
turn_depth = %d

[agent.llm]
provider = "anthropic"
model = %q
api_key = "sk-claudetest-0123456789"
base_url = %q
context_window = %d

[mcp.servers.logs]
transport = "http_streamable"
url = %q
`

func TestCachingCutsTheBillOfAnInvestigation(t *testing.T) {
	for _, test := range []struct {
		rounds, window int
		saving         float64
	}{
		{rounds: 30, window: 1_000_000, saving: 5},
		{rounds: 100, window: 128_000, saving: 4},
	} {
		t.Run(fmt.Sprintf("%d rounds in %d tokens", test.rounds, test.window), func(t *testing.T) {
			claude := claudetest.New(test.window)
			model, tools := httptest.NewServer(claude), httptest.NewServer(investigation.Tools())
			t.Cleanup(model.Close)
			t.Cleanup(tools.Close)
			gateway := testkit.Start(t, testkit.Options{
				Files: map[string]string{"config.toml": fmt.Sprintf(agentFile, 2*test.rounds, claudetest.Model, model.URL, test.window, tools.URL)},
				Args:  []string{"--enable-a2a"},
			})

			c := investigation.Case{Number: 1, Rounds: test.rounds, LogBytes: investigation.LogBytes}
			client := a2atest.Client{URL: gateway.URL, Binding: a2atest.RPC}
			a2atest.WantAnswer(t, client.Send(t, a2atest.Text(c.Question())), c.Answer())

			bill := claude.Bill()
			saving := float64(bill.Tokens()) / bill.Billed()
			t.Logf("%.2f× less than uncached: %+v", saving, bill)
			if saving < test.saving || bill.Refused > 0 {
				t.Errorf("got a saving of %.2f× and %d refusals, want at least %g× and none", saving, bill.Refused, test.saving)
			}
		})
	}
}
