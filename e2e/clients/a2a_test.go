package clients

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aevent"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

var officialClients = []struct {
	name    string
	connect connect
}{
	{"go 1.0 JSON-RPC", goClient(a2a.TransportProtocolJSONRPC)},
	{"go 1.0 REST", goClient(a2a.TransportProtocolHTTPJSON)},
	{"go 0.3", legacyGoClient},
	{"js 1.0 JSON-RPC", nodeClient("client-v1.js", a2a.TransportProtocolJSONRPC)},
	{"js 1.0 REST", nodeClient("client-v1.js", a2a.TransportProtocolHTTPJSON)},
	{"js 0.3", nodeClient("client-v03.js", a2a.TransportProtocolJSONRPC)},
}

// story is two connections of one official client to one agent.
type story struct {
	*gateway
	agent        string
	first, other client
}

func TestOfficialClientsFromTheCard(t *testing.T) {
	t.Parallel()
	for access, token := range map[string]string{"open": "", "bearer": bearerToken} {
		g := startGateway(t, token)
		for agent, base := range map[string]string{"alpha": g.URL, "beta": g.URL + "/agents/beta"} {
			for _, c := range officialClients {
				t.Run(access+"/"+agent+"/"+c.name, func(t *testing.T) {
					t.Parallel()
					s := story{g, agent, c.connect(t, base, token), c.connect(t, base, token)}
					t.Run("send and get", s.sendAndGet)
					t.Run("stream", s.stream)
					t.Run("resubscribe", s.resubscribe)
					t.Run("cancel", s.cancel)
					t.Run("failed task", s.failedTask)
					t.Run("typed errors", s.typedErrors)
				})
			}
		}
	}
}

func TestOfficialClientsNeedTheToken(t *testing.T) {
	t.Parallel()
	g := startGateway(t, bearerToken)
	refused := regexp.MustCompile(`(?i)401|unauthenticated|unauthorized|credential`)
	for _, c := range officialClients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			call := c.connect(t, g.URL, "wrong-0123456789abcdef")
			for _, op := range []string{opSend, opStream} {
				_, err := assemble(call(request{Op: op, Text: "hello"}), nil)
				if err == nil || !errors.Is(err, a2a.ErrUnauthenticated) && !refused.MatchString(err.Error()) {
					t.Errorf("%s with a wrong token: got %v", op, err)
				}
			}
		})
	}
}

func TestOfficialClientsSeeTheErrorThatEndsAStream(t *testing.T) {
	t.Parallel()
	asking := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"task":{"id":"t","status":{"state":"TASK_STATE_INPUT_REQUIRED"}}}`)
	}))
	t.Cleanup(asking.Close)
	files := map[string]string{"config.toml": fmt.Sprintf("[agent]\nname = 'asking'\n[agent.remote]\nurl = %q\nprotocol = 'rest'\n", asking.URL)}
	for _, c := range officialClients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			server := testkit.Start(t, testkit.Options{Files: files, Args: []string{"--enable-a2a"}})
			call := c.connect(t, server.URL, "")
			parked := call.task(t, request{Op: opSend, Text: "hello"})
			_, err := assemble(call(request{Op: opSubscribe, Task: parked.ID}), func(*a2a.Task) { server.Signal(syscall.SIGTERM) })
			if err == nil || !strings.Contains(err.Error(), "shutting down") {
				t.Errorf("got %v", err)
			}
		})
	}
}

// assemble folds a reply into a task as the SDK's users do, showing each step to watch.
func assemble(reply events, watch func(*a2a.Task)) (*a2a.Task, error) {
	var sofar *a2a.Task
	for event, err := range reply {
		if err != nil {
			return nil, err
		}
		if sofar != nil {
			sofar, err = a2aevent.ApplyUpdate(sofar, event)
			if err != nil {
				return nil, err
			}
		} else if first, isTask := event.(*a2a.Task); isTask {
			sofar = first
		} else {
			return nil, errors.New("the reply does not begin with a task")
		}
		if watch != nil {
			watch(sofar)
		}
	}
	if sofar == nil {
		return nil, errors.New("the reply is empty")
	}
	return sofar, nil
}

func (c client) task(t *testing.T, r request) *a2a.Task {
	t.Helper()
	return testkit.Must(assemble(c(r), nil))(t)
}

func expect(t *testing.T, got *a2a.Task, state a2a.TaskState, response, final string) {
	t.Helper()
	gotResponse, gotFinal := a2atest.ArtifactText(got, task.ResponseID), a2atest.ArtifactText(got, task.FinalID)
	if got.Status.State != state || gotResponse != response || gotFinal != final {
		t.Errorf("got %s with response %q and final %q, want %s with %q and %q", got.Status.State, gotResponse, gotFinal, state, response, final)
	}
}

func (s story) opening() string { return s.agent + ": " }

// secondCopy is the answer on Aura's routes, where alpha is reached, and nothing at an agent's own URL.
func (s story) secondCopy(answer string) string {
	if s.agent == "alpha" {
		return answer
	}
	return ""
}

// onceOpened runs then when the held model's first words have arrived, and no others.
func (s story) onceOpened(then func(*a2a.Task)) func(*a2a.Task) {
	done := false
	return func(sofar *a2a.Task) {
		if !done && a2atest.ArtifactText(sofar, task.ResponseID) == s.opening() {
			done = true
			then(sofar)
		}
	}
}

func (s story) sendAndGet(t *testing.T) {
	const prompt = "naïve \"quotes\"\nand 世界"
	answer := s.opening() + prompt
	sent := s.first.task(t, request{Op: opSend, Text: prompt})
	expect(t, sent, a2a.TaskStateCompleted, "", answer)

	got := s.other.task(t, request{Op: opGet, Task: sent.ID})
	expect(t, got, a2a.TaskStateCompleted, s.secondCopy(answer), answer)
	if len(got.History) != 1 || task.MessageText(got.History[0]) != prompt || got.History[0].Role != a2a.MessageRoleUser {
		t.Errorf("the history is %+v, want the prompt alone", got.History)
	}
	if got.ContextID == "" || got.ContextID != sent.ContextID {
		t.Errorf("the context is %q, and was %q", got.ContextID, sent.ContextID)
	}
}

func (s story) stream(t *testing.T) {
	prompt, release := s.hold(t)
	got := testkit.Must(assemble(s.first(request{Op: opStream, Text: prompt}), s.onceOpened(func(sofar *a2a.Task) {
		expect(t, s.other.task(t, request{Op: opGet, Task: sofar.ID}), a2a.TaskStateWorking, s.opening(), "")
		release()
	})))(t)
	expect(t, got, a2a.TaskStateCompleted, s.opening()+prompt, s.secondCopy(s.opening()+prompt))
}

func (s story) resubscribe(t *testing.T) {
	prompt, release := s.hold(t)
	started := s.first.task(t, request{Op: opStart, Text: prompt})
	if started.Status.State != a2a.TaskStateWorking {
		t.Fatalf("the task started as %s", started.Status.State)
	}
	got := testkit.Must(assemble(s.other(request{Op: opSubscribe, Task: started.ID}), s.onceOpened(func(*a2a.Task) { release() })))(t)
	expect(t, got, a2a.TaskStateCompleted, s.opening()+prompt, s.secondCopy(s.opening()+prompt))
}

func (s story) cancel(t *testing.T) {
	prompt, _ := s.hold(t)
	got := testkit.Must(assemble(s.first(request{Op: opStream, Text: prompt}), s.onceOpened(func(sofar *a2a.Task) {
		for range 2 { // a repeated cancel is not an error
			expect(t, s.other.task(t, request{Op: opCancel, Task: sofar.ID}), a2a.TaskStateCanceled, s.opening(), "")
		}
	})))(t)
	expect(t, got, a2a.TaskStateCanceled, s.opening(), "")
}

func (s story) failedTask(t *testing.T) {
	got := s.first.task(t, request{Op: opStream, Text: cutPrompt})
	expect(t, got, a2a.TaskStateFailed, s.opening(), "")
	if task.MessageText(got.Status.Message) == "" {
		t.Error("the failed task does not say why")
	}
}

func (s story) typedErrors(t *testing.T) {
	finished := s.first.task(t, request{Op: opSend, Text: "hello"}).ID
	cases := map[request]error{
		{Op: opGet, Task: "no-such-task"}:    a2a.ErrTaskNotFound,
		{Op: opCancel, Task: "no-such-task"}: a2a.ErrTaskNotFound,
		{Op: opCancel, Task: finished}:       a2a.ErrTaskNotCancelable,
		{Op: opSend, Data: true}:             a2a.ErrUnsupportedContentType,

		{Op: opSubscribe, Task: "no-such-task"}: a2a.ErrTaskNotFound,
		{Op: opSubscribe, Task: finished}:       a2a.ErrUnsupportedOperation,
		{Op: opStream, Data: true}:              a2a.ErrUnsupportedContentType,
	}
	for r, want := range cases {
		if _, err := assemble(s.first(r), nil); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", r, err, want)
		}
	}
}
