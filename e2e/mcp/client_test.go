package mcp_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func toolsOf(t *testing.T, session *sdk.ClientSession) map[string]*sdk.Tool {
	t.Helper()
	tools := map[string]*sdk.Tool{}
	for _, tool := range testkit.Must(session.ListTools(t.Context(), nil))(t).Tools {
		tools[tool.Name] = tool
	}
	return tools
}

func lists(t *testing.T, u *user, revision string) {
	session := u.connect(t, revision, nil)
	tools := toolsOf(t, session)
	names := slices.Sorted(maps.Keys(tools))
	testkit.Same(t, names[1:], []string{"broken", "echo", "lead", "notes", "peer", "rate", "strict", "tags"})
	testkit.Same(t, []string{names[0][:12], tools[names[0]].Title}, []string{"SRE_team_EU_", "SRE team/EU"})
	wantResult(t, call(t, session, names[0], object{"message": "hi"}), false, "hi")
	testkit.Same(t, tools["notes"].Description, "Keeps notes.")
	testkit.Same[any](t, tools["rate"].OutputSchema.(object)["required"], []any{"severity"})
	testkit.Same(t, tools["tags"].OutputSchema, map[string]any{current: object{"type": "array"}}[revision])
	if _, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "hidden", Arguments: object{"message": "hi"}}); err == nil || !strings.Contains(err.Error(), "unknown tool") {
		t.Errorf("a call of a hidden agent got %v", err)
	}
}

func calls(t *testing.T, u *user, revision string) {
	session := u.connect(t, revision, nil)
	first := call(t, session, "echo", object{"message": "one two"})
	contextID := first.Meta["context_id"].(string)
	testkit.Same(t, first.Content, []sdk.Content{&sdk.TextContent{Text: "one two"}, &sdk.TextContent{Text: "context_id: " + contextID}})
	second := call(t, session, "echo", object{"message": "three", "context_id": contextID})
	listed := u.a2a().List(t, &a2a.ListTasksRequest{ContextID: contextID}).Tasks
	testkit.Same(t, []a2a.TaskID{listed[0].ID, listed[1].ID}, []a2a.TaskID{taskOf(second), taskOf(first)})

	rated := call(t, session, "rate", object{"message": `{"severity":"high"}`})
	testkit.Same[any](t, rated.StructuredContent, object{"severity": "high"})
	tagged := call(t, session, "tags", object{"message": `["a"]`})
	testkit.Same(t, []any{textOf(tagged), tagged.StructuredContent}, []any{`["a"]`, map[string]any{current: []any{"a"}}[revision]})

	failed := call(t, session, "broken", object{"message": "hi"})
	wantResult(t, failed, true, a2atest.StatusText(u.a2a().Get(t, taskOf(failed))))
	wantResult(t, call(t, session, "echo", object{"message": 1}), true, "message is required")
	wantResult(t, call(t, session, "echo", object{"message": " "}), true, "no text")
	wantResult(t, call(t, session, "echo", object{"message": "a", "contextId": "b"}), true, `no argument "contextId"`)
}

// startSlowCall returns once the agent's tool call has been reported, and then again for want of news.
func startSlowCall(ctx context.Context, t *testing.T, u *user, revision string) (reports []string, ended <-chan error) {
	progress, done := make(chan string, 100), make(chan error, 1)
	session := u.connect(t, revision, &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, n *sdk.ProgressNotificationClientRequest) {
		progress <- n.Params.Message
	}})
	params := &sdk.CallToolParams{Name: "notes", Arguments: object{"message": "slow_read a", "context_id": "slow"}}
	params.SetProgressToken("p")
	go func() {
		_, err := session.CallTool(ctx, params)
		done <- err
	}()
	for calling := 0; calling < 2; {
		report := testkit.Receive(t, progress)
		reports = append(reports, report)
		if report == "Calling slow_read" {
			calling++
		}
	}
	return slices.Compact(reports), done
}

func (u *user) onlyTask(t *testing.T) *a2a.Task {
	t.Helper()
	listed := u.a2a().List(t, &a2a.ListTasksRequest{}).Tasks
	if len(listed) != 1 {
		t.Fatalf("the user has %d tasks, want 1", len(listed))
	}
	return listed[0]
}

func reportsProgress(t *testing.T, u *user, revision string) {
	reports, ended := startSlowCall(t.Context(), t, u, revision)
	running := u.onlyTask(t)
	testkit.Same(t, reports, []string{"Working on task " + string(running.ID), "Calling slow_read"})
	u.a2a().Cancel(t, running.ID)
	testkit.Same(t, testkit.Receive(t, ended), nil)
}

func cancels(t *testing.T, u *user, revision string) {
	ctx, cancel := context.WithCancel(t.Context())
	_, ended := startSlowCall(ctx, t, u, revision)
	cancel()
	if err := testkit.Receive(t, ended); !errors.Is(err, context.Canceled) {
		t.Errorf("the call ended with %v", err)
	}
	a2atest.WantState(t, u.a2a().Await(t, u.onlyTask(t).ID), a2a.TaskStateCanceled)
}

// replying connects a client whose user gives these replies in turn. A nil one is a fault of the client's.
func (u *user) replying(t *testing.T, revision string, replies ...*sdk.ElicitResult) (*sdk.ClientSession, <-chan string) {
	shown, left := make(chan string, 10), make(chan *sdk.ElicitResult, len(replies))
	for _, reply := range replies {
		left <- reply
	}
	close(left)
	return u.connect(t, revision, &sdk.ClientOptions{ElicitationHandler: func(_ context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		shown <- request.Params.Message
		if reply := <-left; reply != nil {
			return reply, nil
		}
		return nil, errors.New("the form could not be shown")
	}}), shown
}

var approve = &sdk.ElicitResult{Action: "accept", Content: object{"approve": true}}

// deletions counts the runs of the guarded tool with that text.
func (f *fleet) deletions(text string) int {
	return len(slices.DeleteFunc(f.tools.Runs("delete_note"), func(run string) bool { return run != text }))
}

func asksTheUser(t *testing.T, u *user, revision string) {
	deny := &sdk.ElicitResult{Action: "accept", Content: object{"approve": false, "reason": "it is in use"}}
	session, shown := u.replying(t, revision, approve, deny, &sdk.ElicitResult{Action: "decline"}, &sdk.ElicitResult{Action: "cancel"})
	kept, gone := "kept-"+revision, "gone-"+revision
	result := call(t, session, "notes", object{"message": "delete_note " + gone + "; delete_note " + kept + "; delete_note " + kept + "2"})
	wantResult(t, result, false, "deleted "+gone, "Their reason: it is in use |")
	if question := <-shown; !strings.HasSuffix(question, `delete_note {"text":"`+gone+`"}`) {
		t.Errorf("the user was shown %q", question)
	}
	closed := call(t, session, "notes", object{"message": "delete_note " + kept})
	wantResult(t, closed, true, "is waiting for the user")
	a2atest.WantState(t, u.a2a().Get(t, taskOf(closed)), a2a.TaskStateInputRequired)
	testkit.Same(t, []int{u.deletions(gone), u.deletions(kept), u.deletions(kept + "2")}, []int{1, 0, 0})
	if revision == previous { // on the current one, a client's fault never reaches the server
		wantResult(t, call(t, session, "notes", object{"message": "delete_note " + kept}), true, "is waiting for the user")
	}
}

func asksForAChild(t *testing.T, u *user, revision string) {
	session, _ := u.replying(t, revision, approve)
	note := "child-" + revision
	wantResult(t, call(t, session, "lead", object{"message": `notes {"request":"delete_note ` + note + `"}`}), false, "deleted "+note)
	testkit.Same(t, u.deletions(note), 1)
}

func saysWhereToDecide(t *testing.T, u *user, revision string) {
	session, note := u.connect(t, revision, nil), "later-"+revision
	waiting := call(t, session, "notes", object{"message": "delete_note " + note})
	wantResult(t, waiting, true, note, string(taskOf(waiting)), "/console")
	for _, word := range []string{"approve", "Yes."} {
		wantResult(t, call(t, session, "notes", object{"message": word, "context_id": waiting.Meta["context_id"]}), true, "only the user can approve")
	}
	testkit.Same(t, u.deletions(note), 0)
	answer := a2a.NewMessageForTask(a2a.MessageRoleUser, u.a2a().Get(t, taskOf(waiting)), a2a.NewTextPart("approve"))
	a2atest.WantAnswer(t, u.a2a().Send(t, answer), "deleted "+note)
}

func leavesApproversTheirDecision(t *testing.T, u *user) {
	session, shown := u.replying(t, current, approve)
	waiting := call(t, session, "strict", object{"message": "delete_note strictly"})
	wantResult(t, waiting, true, "/v1/approvals")
	testkit.Same(t, []int{len(shown), u.deletions("strictly")}, []int{0, 0})
	lead := (&user{fleet: u.fleet, credential: "the-key-of-the-lead-0123456789"}).a2a()
	_, listed := lead.Fetch(t, http.MethodGet, "/v1/approvals", "")
	lead.Fetch(t, http.MethodPost, "/v1/approvals/"+gjson.Get(listed, "approvals.0.id").Str, `{"approved":true}`)
	testkit.Eventually(t, "the approved call runs", func() bool { return u.deletions("strictly") == 1 })
}

func servesOlderRevisions(t *testing.T, u *user) {
	session, _ := u.replying(t, "2025-06-18", approve)
	wantResult(t, call(t, session, "notes", object{"message": "delete_note june"}), false, "deleted june")
	wantResult(t, call(t, u.connect(t, "2025-03-26", nil), "echo", object{"message": "march"}), false, "march")
}

func obeysGrantsAndQuotas(t *testing.T, u *user) {
	u.credential = "the-key-of-small-0123456789"
	session := u.connect(t, previous, nil)
	testkit.Same(t, slices.Collect(maps.Keys(toolsOf(t, session))), []string{"echo"})
	wantResult(t, call(t, session, "echo", object{"message": "hi"}), false, "hi")
	u.wantReply(t, callOf("notes", "hi"), 200, "unknown tool")
	u.wantReply(t, callOf("echo", "hi"), 429, "requests_per_minute")
}
