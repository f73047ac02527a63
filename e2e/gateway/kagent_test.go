package gateway_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	legacy "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

// screen shows events by the rules of kagent's chat.
type screen struct {
	live    string
	bubbles []string
	usage   any
	free    bool
}

func (s *screen) show(event a2a.Event) {
	switch event := event.(type) {
	case *a2a.TaskArtifactUpdateEvent:
		text := event.Artifact.Parts[0].Text()
		if event.Metadata["kagent_partial"] == true {
			s.live += text
		} else if event.LastChunk {
			s.bubbles = append(s.bubbles, text)
		}
	case *a2a.TaskStatusUpdateEvent:
		s.free = event.Status.State != a2a.TaskStateWorking
		if s.free {
			s.usage = event.Metadata["kagent_usage_metadata"]
		}
		if event.Status.Message != nil {
			s.showMessage(event.Status.Message)
		}
	}
}

func (s *screen) showMessage(message *a2a.Message) {
	for _, part := range message.Parts {
		data, _ := part.Data().(map[string]any)
		switch kind := part.Metadata["kagent_type"]; {
		case data["decision_type"] != nil:
			return
		case part.Metadata["kagent_is_long_running"] == true && data["name"] == "adk_request_confirmation":
			asked := data["args"].(map[string]any)["originalFunctionCall"].(map[string]any)
			s.bubbles = append(s.bubbles, fmt.Sprint("confirm ", asked["name"], " ", asked["args"]))
		case kind != nil:
			s.bubbles = append(s.bubbles, fmt.Sprint(kind, " ", data["name"]))
		default:
			firstWords, _, _ := strings.Cut(part.Text(), ":")
			s.bubbles = append(s.bubbles, firstWords)
		}
	}
}

func watch(t *testing.T, stream *a2atest.Stream) (s *screen, id a2a.TaskID) {
	s = &screen{}
	frames := stream.Rest(t)
	for _, frame := range frames {
		s.show(frame.Event)
	}
	wantFields(t, string(frames[len(frames)-1].Data), fields{"final": true})
	wantEqual(t, "the input is unlocked", s.free, true)
	return s, frames[0].TaskInfo().TaskID
}

// reloaded is what the chat shows from the first report that is in this state.
func reloaded(t *testing.T, controller *receiver, state legacy.TaskState) []string {
	for {
		report := testkit.Receive(t, controller.deliveries)
		var stored legacy.Task
		check(t, json.Unmarshal([]byte(report.body), &stored))
		if stored.Status.State != state {
			continue
		}
		wantEqual(t, "headers", []string{report.header.Get("Authorization"), report.header.Get("X-Agent-Name"), report.header.Get("X-User-Id")},
			[]string{"Bearer projected", "my_team__NS__my_agent", "admin@kagent.dev"})
		converted, err := a2av0.ToV1Task(&stored)
		check(t, err)
		var s screen
		for _, message := range converted.History {
			s.showMessage(message)
		}
		return s.bubbles
	}
}

func underKagent(controller *receiver, files map[string]string) testkit.Options {
	files["token"] = "projected\n"
	origin, _, _ := strings.Cut(controller.url, "/hook")
	return testkit.Options{
		Files: files, Args: []string{"--kagent-token-file", "token", "--user-header", "X-User-Id"},
		Env: []string{"KAGENT_URL=" + origin, "KAGENT_NAME=my-agent", "KAGENT_NAMESPACE=my-team"},
	}
}

func asKagent(f *fixture) a2atest.Client {
	return f.On(a2atest.Legacy).With("X-User-Id", "admin@kagent.dev").With("A2A-Version", "0.3")
}

func TestKagentSeesTheAnswerOnce(t *testing.T) {
	t.Parallel()
	controller := receive(t, func(_ http.ResponseWriter, request *http.Request) bool {
		wantEqual(t, "path", request.URL.Path, "/api/tasks")
		return false
	})
	f := newModel(t).another(t, underKagent(controller, map[string]string{}))
	c := asKagent(f)
	prompt, release := f.held(t)
	stream := c.Stream(t, a2atest.TextIn("session", prompt))
	id := stream.Task(t).ID
	wantEqual(t, "history mid-turn", reloaded(t, controller, legacy.TaskStateWorking), []string{prompt})
	stream.Until(t, "one ")
	rejoined := c.Subscribe(t, id)
	release()
	shown, _ := watch(t, rejoined)
	wantEqual(t, "live text", shown.live, "one two")
	wantEqual(t, "bubbles", shown.bubbles, []string{"one two"})
	wantEqual(t, "usage", shown.usage, any(map[string]any{"promptTokenCount": 2.0, "candidatesTokenCount": 2.0, "totalTokenCount": 4.0}))
	wantEqual(t, "history", reloaded(t, controller, legacy.TaskStateCompleted), []string{prompt, "one two"})

	shown, _ = watch(t, c.Stream(t, a2atest.TextIn("session", "fail now")))
	wantEqual(t, "the reason", shown.bubbles, []string{"The model provider rejected the request."})
	wantEqual(t, "history", reloaded(t, controller, legacy.TaskStateFailed), append([]string{"fail now"}, shown.bubbles...))

	// Its other callers never poll, and may not say that they wait.
	invoked, _ := c.TrySend(t, &a2a.SendMessageRequest{Message: a2atest.Text("once")})
	a2atest.WantAnswer(t, invoked, "once")
	wantEqual(t, "artifacts", len(invoked.Artifacts), 1)
	for _, frame := range c.On(a2atest.RPC).With("A2A-Version", "1.0").Stream(t, a2atest.Text("plain")).Rest(t) {
		testkit.Lacks(t, string(frame.Data), "kagent")
	}
}

func TestKagentShowsToolsAndApprovals(t *testing.T) {
	t.Parallel()
	controller := receive(t, nil)
	c := asKagent(start(t, underKagent(controller, approvalAgent(t))))
	asked, id := watch(t, c.Stream(t, a2atest.TextIn("session", "echo a; delete_note b")))
	wantEqual(t, "bubbles", asked.bubbles, []string{
		"function_call echo", "function_response echo", "function_call delete_note", "Approval is needed to run", "confirm delete_note map[text:b]",
	})

	decision := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(map[string]any{"decision_type": "approve"}), a2a.NewTextPart("Approved"))
	decision.TaskID, decision.ContextID = id, "session"
	done, _ := watch(t, c.Stream(t, decision))
	wantEqual(t, "bubbles", done.bubbles, []string{"function_response delete_note", "a | deleted b"})
	wantEqual(t, "history", reloaded(t, controller, legacy.TaskStateCompleted), slices.Concat([]string{"echo a; delete_note b"}, asked.bubbles, done.bubbles))
}

func TestAStuckControllerFailsNoTurn(t *testing.T) {
	t.Parallel()
	controller := receive(t, func(_ http.ResponseWriter, request *http.Request) bool {
		<-request.Context().Done()
		return true
	})
	c := asKagent(start(t, underKagent(controller, map[string]string{"config.toml": demoAgent("a")})))
	for range 20 {
		a2atest.WantAnswer(t, c.Send(t, a2atest.Text("hi")), "hi")
	}
}
