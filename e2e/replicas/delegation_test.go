package replicas_test

import (
	"fmt"
	"testing"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestATurnStaysIfItsDelegateNeedsTheCallersHeaders(t *testing.T) {
	t.Parallel()
	f := newFleet(t, redistest.Start(t).URL)
	lead := modeltest.Start(t, func(call *modeltest.Call) {
		switch results := call.ToolResults(); {
		case len(results) == 0:
			call.ToolCall("first", "slow_write", `{"text":"a"}`)
		case results[0] == "wrote a":
			call.ToolCall("second", "clerk", fmt.Sprintf(`{"request":"write_note %s"}`, call.Prompt()))
		default:
			call.Text(results[0])
		}
	})
	private := mcptest.Start(t, mcptest.Options{})
	agents := []string{
		lead.AgentTOML("lead") + f.tools.TOML("notes") + "[external_agents]\nclerk = { agent = 'clerk' }\n",
		f.model.AgentTOML("clerk") + private.TOML("private", `headers = { Authorization = "static" }`, `headers_from_request = { Authorization = "X-Token" }`),
	}
	heir, old := f.startWith(agents...), f.startWith(agents...)
	caller := old.With("X-Aura-Model", "lead")
	pinned, free := caller.With("X-Token", "own").Start(t, a2atest.Text("own")).ID, caller.Start(t, a2atest.Text("static")).ID
	f.awaitRuns("slow_write", 2)
	old.drain(t)
	f.tools.Release()

	a2atest.WantAnswer(t, heir.Await(t, pinned), "The tool wrote own")
	a2atest.WantAnswer(t, heir.Await(t, free), "The tool wrote static")
	wantTurnLogged(t, old, pinned, "settled")
	wantTurnLogged(t, old, free, "handed_over")
	calls := private.Requests("tools/call")
	storetest.Equal(t, len(calls), 2)
	for _, call := range calls {
		storetest.Equal(t, call.Arguments, fmt.Sprintf(`{"text":%q}`, call.Header.Get("Authorization")))
	}
}
