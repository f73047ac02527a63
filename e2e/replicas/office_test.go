package replicas_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const (
	fatalLine = "FATAL disk full on node-7"
	summary   = "The logs were read."
)

// office is a fleet for longer work. Its model follows a prompt that starts with a tool's name, as
// mcptest.FollowPrompt does, and otherwise says "ok". It refuses any request that holds "oversized" or
// "forbidden". While stalled is set, it never finishes the answer to a prompt that holds "stall".
type office struct {
	*fleet
	binary  string
	stalled atomic.Bool
}

func newOffice(t *testing.T, url, binary string) *office {
	o := &office{fleet: newFleet(t, url, keepForever), binary: binary}
	o.tools = mcptest.Start(t, mcptest.Options{Stateless: true}) // no session outlives the test that recorded it
	o.tools.Add(&sdk.Tool{Name: "logs"}, func(_ context.Context, a mcptest.Arguments) (string, error) {
		half := strings.Repeat("INFO all is well\n", a.Times/2)
		return half + fatalLine + "\n" + half, nil
	})
	o.model = modeltest.Start(t, func(call *modeltest.Call) {
		word, _, _ := strings.Cut(call.Prompt(), " ")
		switch body := string(call.Body); {
		case strings.Contains(body, "You summarize"):
			call.Text(summary)
		case strings.Contains(body, "oversized"):
			call.Fail(http.StatusBadRequest, "This model's maximum context length is exceeded.")
		case strings.Contains(body, "forbidden"):
			call.Fail(http.StatusBadRequest, "The prompt was flagged by the content filter.")
		case o.stalled.Load() && strings.Contains(call.Prompt(), "stall") && (word == "stall" || len(call.ToolResults()) > 0):
			call.Text("half ")
			<-call.Gone()
		case slices.Contains(call.ToolNames(), word):
			mcptest.FollowPrompt(call)
		default:
			call.Text("ok")
		}
	})
	return o
}

func (o *office) agent(name string, lines ...string) string {
	return o.model.AgentTOML(name, lines...) + "context_window = 16000\n" + o.tools.TOML("notes") + "\n[hitl]\nrequire_approval = [\"delete_*\"]\n"
}

// open starts a replica whose default agent is "helper", beside these.
func (o *office) open(agents []string, args ...string) replica {
	options := o.options(append([]string{"--config", "agents", "--default-agent", "helper", "--push-allow", "127.0.0.1"}, args...)...)
	for i, file := range append(agents, o.agent("helper")) {
		options.Files[fmt.Sprintf("agents/%d.toml", i)] = file
	}
	options.Binary = o.binary
	return o.launch(options)
}

// lastRequest is the transcript that the model was last sent with this prompt.
func (o *office) lastRequest(prompt string) string {
	calls := o.calls(prompt)
	return strings.Join(calls[len(calls)-1].Transcript(), "|")
}

func (r replica) to(agent string) a2atest.Client { return r.With("X-Aura-Model", agent) }

func (r replica) kill(t *testing.T) {
	r.server.Signal(syscall.SIGKILL)
	r.server.Wait(t)
}

func answerTo(id a2a.TaskID, part *a2a.Part) *a2a.Message {
	message := a2a.NewMessage(a2a.MessageRoleUser, part)
	message.TaskID = id
	return message
}

// receiver notes the states that webhooks deliver, except while it is down.
type receiver struct {
	address string
	down    atomic.Bool
	refused atomic.Int64
	mu      sync.Mutex
	states  map[a2a.TaskID][]a2a.TaskState
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{states: map[a2a.TaskID][]a2a.TaskState{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var body struct{ StatusUpdate *a2a.TaskStatusUpdateEvent }
		err := json.NewDecoder(request.Body).Decode(&body)
		if err != nil || r.down.Load() || request.Header.Get("X-A2A-Notification-Token") != "token" {
			r.refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if update := body.StatusUpdate; update != nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.states[update.TaskID] = append(r.states[update.TaskID], update.Status.State)
		}
	}))
	t.Cleanup(server.Close)
	r.address = server.Listener.Addr().String()
	return r
}

// start sends a message with a webhook, and does not wait.
func (r *receiver) start(t *testing.T, c a2atest.Client, message *a2a.Message) a2a.TaskID {
	t.Helper()
	request := a2atest.Immediate(message)
	request.Config.PushConfig = &a2a.PushConfig{URL: "http://" + r.address, Token: "token"}
	task, refusal := c.TrySend(t, request)
	if refusal != nil {
		t.Fatal(refusal)
	}
	return task.ID
}

// until returns a task's states once this one has been delivered.
func (r *receiver) until(t *testing.T, id a2a.TaskID, state a2a.TaskState) (states []a2a.TaskState) {
	t.Helper()
	testkit.Eventually(t, "the webhook delivers "+string(state), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		states = slices.Clone(r.states[id])
		return slices.Contains(states, state)
	})
	return states
}
