// Package replicas_test checks several copies of the built binary that share a Redis.
package replicas_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// fleet is what replicas share besides Redis. Its model echoes, except as the prompt's first word
// directs: "hold" says each piece that say gives it until finish; "fail" is refused; "recall"
// lists the transcript; the name of a tool calls it and reports its result.
type fleet struct {
	t      *testing.T
	model  *modeltest.Server
	tools  *mcptest.Server
	env    []string
	pieces sync.Map
}

type replica struct {
	a2atest.Client
	server *testkit.Server
}

func newFleet(t *testing.T, url string, env ...string) *fleet {
	f := &fleet{t: t, tools: mcptest.Start(t, mcptest.Options{})}
	f.env = append([]string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + url}, env...)
	f.model = modeltest.Start(t, func(call *modeltest.Call) {
		word, rest, _ := strings.Cut(call.Prompt(), " ")
		switch results := call.ToolResults(); {
		case len(results) > 0:
			call.Text("The tool ", results[0])
		case word == "hold":
			f.hold(call)
		case word == "fail":
			call.Fail(http.StatusBadRequest, "no")
		case word == "recall":
			call.Text(strings.Join(call.Transcript(), "|"))
		case slices.Contains(call.ToolNames(), word):
			call.ToolCall("call_1", word, fmt.Sprintf(`{"text":%q}`, rest))
		default:
			modeltest.Echo(call)
		}
	})
	return f
}

func (f *fleet) piecesOf(prompt string) chan string {
	pieces, _ := f.pieces.LoadOrStore(prompt, make(chan string, 16))
	return pieces.(chan string)
}

func (f *fleet) hold(call *modeltest.Call) {
	for {
		select {
		case piece, more := <-f.piecesOf(call.Prompt()):
			if !more {
				return
			}
			call.Text(piece)
		case <-call.Gone():
			return
		}
	}
}

func (f *fleet) say(prompt, piece string) { f.piecesOf(prompt) <- piece }

func (f *fleet) finish(prompt string) { close(f.piecesOf(prompt)) }

func (f *fleet) calls(prompt string) []*modeltest.Call {
	return slices.DeleteFunc(slices.Clone(f.model.Calls()), func(call *modeltest.Call) bool { return call.Prompt() != prompt })
}

func (f *fleet) options(args ...string) testkit.Options {
	config := f.model.AgentTOML("helper") + f.tools.TOML("notes") + "\n[hitl]\nrequire_approval = [\"delete_*\"]\n"
	return testkit.Options{Files: map[string]string{"config.toml": config}, Args: append([]string{"--enable-a2a"}, args...), Env: f.env}
}

func (f *fleet) start(args ...string) replica { return f.launch(f.options(args...)) }

func (f *fleet) launch(options testkit.Options) replica {
	server := testkit.Start(f.t, options)
	return replica{Client: a2atest.Client{URL: server.URL, Binding: a2atest.RPC}, server: server}
}

// startHeld starts a held turn on one replica, and returns once another has streamed its first
// piece, which is then in the store.
func (f *fleet) startHeld(holder, watcher replica, message *a2a.Message) (a2a.TaskID, *a2atest.Stream) {
	id := holder.Start(f.t, message).ID
	stream := watcher.Subscribe(f.t, id)
	f.say(message.Parts[0].Text(), "one ")
	stream.Until(f.t, "one ")
	return id, stream
}

func (r replica) status(t *testing.T, path string) int {
	response, _ := r.Fetch(t, http.MethodGet, path, "")
	return response.StatusCode
}

func (r replica) awaitReady(t *testing.T) {
	t.Helper()
	testkit.Eventually(t, "the replica is ready", func() bool { return r.status(t, "/ready") == http.StatusOK })
}

func wantEnd(t *testing.T, stream *a2atest.Stream, state a2a.TaskState, response string) {
	t.Helper()
	stream.Rest(t)
	storetest.Equal(t, []any{stream.State, stream.Texts["response"]}, []any{state, response})
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%.600q lacks %q", text, part)
		}
	}
}
