// Package gateway_test checks the A2A and chat surface of the built binary, on one replica.
package gateway_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

const token = "a-token-of-sufficient-length"

type fixture struct {
	a2atest.Client
	server *testkit.Server
	model  *modeltest.Server
	gates  *sync.Map
}

func start(t *testing.T, options testkit.Options) *fixture {
	t.Helper()
	f := &fixture{}
	f.launch(t, options)
	return f
}

func (f *fixture) launch(t *testing.T, options testkit.Options) {
	t.Helper()
	options.Args = append([]string{"--enable-grpc"}, options.Args...)
	g := a2atest.Start(t, options)
	f.server, f.Client = g.Server, g.Client
}

func startDemo(t *testing.T, args ...string) *fixture {
	t.Helper()
	return start(t, testkit.Options{Args: append([]string{"--provider", "demo"}, args...)})
}

func startModel(t *testing.T, args ...string) *fixture {
	t.Helper()
	return newModel(t).another(t, testkit.Options{Args: args})
}

// newModel is a fixture with no server yet. Its model echoes, except as the prompt's first word directs:
// "hold" says "one ", waits for release, then says "two"; "fail" is refused; "recall" lists the transcript.
func newModel(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{gates: &sync.Map{}}
	f.model = modeltest.Start(t, func(call *modeltest.Call) {
		switch word, _, _ := strings.Cut(call.Prompt(), " "); word {
		case "hold":
			call.Text("one ")
			if call.Wait(f.gate(call.Prompt())) {
				call.Text("two")
			}
		case "fail":
			call.Fail(http.StatusBadRequest, "secret provider detail")
		case "recall":
			call.Text(strings.Join(call.Transcript(), "|"))
		default:
			modeltest.Echo(call)
		}
	})
	return f
}

func (f *fixture) gate(prompt string) chan struct{} {
	gate, _ := f.gates.LoadOrStore(prompt, make(chan struct{}))
	return gate.(chan struct{})
}

// held returns a prompt that is this test's own, and the function that lets its answer finish.
func (f *fixture) held(t *testing.T) (prompt string, release func()) {
	prompt = "hold " + t.Name()
	return prompt, func() { close(f.gate(prompt)) }
}

func (f *fixture) callsFor(prompt string) (calls []*modeltest.Call) {
	for _, call := range f.model.Calls() {
		if call.Prompt() == prompt {
			calls = append(calls, call)
		}
	}
	return calls
}

func demoAgent(name string, lines ...string) string {
	return fmt.Sprintf("[agent]\nname = %q\nsystem_prompt = \"a private prompt\"\n%s\n[agent.llm]\nprovider = \"demo\"\nmodel = \"echo\"\n", name, strings.Join(lines, "\n"))
}

// at follows a dotted path through a JSON document, and gives nil where it leads nowhere.
func at(t *testing.T, document, path string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		t.Fatalf("%v in %.300q", err, document)
	}
	for step := range strings.SplitSeq(path, ".") {
		switch node := value.(type) {
		case map[string]any:
			value = node[step]
		case []any:
			value = nil
			if step == "#" {
				value = float64(len(node))
			} else if index, err := strconv.Atoi(step); err == nil && index < len(node) {
				value = node[index]
			}
		default:
			return nil
		}
	}
	return value
}

type fields map[string]any

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFields(t *testing.T, document string, want fields) {
	t.Helper()
	for path, value := range want {
		if number, ok := value.(int); ok {
			value = float64(number)
		}
		if got := at(t, document, path); !cmp.Equal(got, value) {
			t.Errorf("%s is %#v, want %#v in %.600s", path, got, value, document)
		}
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantStatus(t *testing.T, c a2atest.Client, method, path, body string, status int) string {
	t.Helper()
	response, reply := c.Fetch(t, method, path, body)
	if response.StatusCode != status {
		t.Errorf("%s %s gave %d %.300s, want %d", method, path, response.StatusCode, reply, status)
	}
	return reply
}

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

const (
	hello       = `{"message":{"messageId":"m1","role":"ROLE_USER","parts":[{"text":"hello"}]}}`
	legacyHello = `{"message":{"kind":"message","messageId":"m1","role":"user","parts":[{"kind":"text","text":"hello"}]}}`
)

// onEachStore runs a test with the environment that chooses the memory store, and then Redis.
func onEachStore(t *testing.T, test func(t *testing.T, env []string)) {
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		test(t, nil)
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(t, redisEnv(redistest.Start(t)))
	})
}

func redisEnv(server *redistest.Server) []string {
	return []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + server.URL}
}

// another starts one more server on the fixture's model.
func (f *fixture) another(t *testing.T, options testkit.Options) *fixture {
	t.Helper()
	files := map[string]string{"config.toml": f.model.AgentTOML("helper")}
	maps.Copy(files, options.Files)
	options.Files = files
	other := &fixture{model: f.model, gates: f.gates}
	other.launch(t, options)
	return other
}
