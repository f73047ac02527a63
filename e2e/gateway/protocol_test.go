package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestMalformedBodiesLeaveNoTask(t *testing.T) {
	t.Parallel()
	f := startDemo(t, "--max-body-bytes", "65536", "--max-json-values", "1000")
	withMessage := func(members string) string { return `{"message":{"messageId":"m","role":"USER",` + members + `}}` }
	const part = `"parts":[{"kind":"text","text":"hi"}]`
	nested := func(depth int) string {
		return withMessage(part + `,"metadata":` + strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth))
	}
	cases := map[string]struct {
		params string
		code   int
	}{
		"cut short":        {`{"message":{`, -32700},
		"trailing comma":   {withMessage(part + ","), -32700},
		"not UTF-8":        {withMessage(`"parts":[{"kind":"text","text":"` + "\xff" + `"}]`), -32700},
		"no message":       {`{}`, -32602},
		"array":            {`[]`, -32602},
		"message is text":  {`{"message":"hi"}`, -32602},
		"parts is object":  {withMessage(`"parts":{}`), -32602},
		"null parts":       {withMessage(`"parts":null`), -32602},
		"null part":        {withMessage(`"parts":[null]`), -32602},
		"empty part":       {withMessage(`"parts":[{}]`), -32602},
		"two contents":     {withMessage(`"parts":[{"kind":"text","text":"a","data":{}}]`), -32602},
		"text is a number": {withMessage(`"parts":[{"kind":"text","text":5}]`), -32602},
		"unknown role":     {withMessage(part + `,"role":"ROLE_KING"`), -32602},
		"id is a number":   {withMessage(part + `,"messageId":7`), -32602},
		"too deep":         {nested(200), -32600},
		"too many values":  {withMessage(part + `,"metadata":{"a":[0` + strings.Repeat(",0", 1000) + `]}`), -32600},
		"too large":        {withMessage(`"parts":[{"kind":"text","text":"` + strings.Repeat("a", 65536) + `"}]`), -32600},
	}
	for _, binding := range a2atest.HTTP {
		c := f.On(binding)
		send := func(params string) (*http.Response, string) {
			switch binding {
			case a2atest.REST:
				return c.Fetch(t, "POST", "/a2a/v1/message:send", strings.Replace(params, "USER", "ROLE_USER", 1))
			case a2atest.RPC:
				return c.Fetch(t, "POST", c.RPCPath(), rpc("SendMessage", strings.Replace(params, "USER", "ROLE_USER", 1)))
			default:
				return c.Fetch(t, "POST", c.RPCPath(), rpc("message/send", strings.Replace(params, "USER", "user", 1)))
			}
		}
		before := f.List(t, &a2a.ListTasksRequest{}).TotalSize
		for name, bad := range cases {
			response, reply := send(bad.params)
			wantStatus := map[bool]int{true: 400, false: 200}[binding == a2atest.REST]
			if name == "too large" {
				wantStatus = 413
			}
			if _, refusal := c.Unwrap(response, []byte(reply)); refusal == nil || refusal.Code != bad.code || refusal.Status != wantStatus {
				t.Errorf("%s on %s gave %d %.200s, want %d and %d", name, binding, response.StatusCode, reply, wantStatus, bad.code)
			}
		}
		_, reply := send(nested(100)) // shows that the cases differ from a good request only as they say
		testkit.Contains(t, strings.ToLower(reply), "working")
		wantEqual(t, "new tasks", f.List(t, &a2a.ListTasksRequest{}).TotalSize-before, 1)
	}

	unsized, err := http.Post(f.URL+"/a2a/v1/rpc", "application/json", io.MultiReader(strings.NewReader(strings.Repeat(" ", 70000))))
	if err != nil {
		t.Fatal(err)
	}
	defer unsized.Body.Close()
	wantEqual(t, "status of a chunked body past the limit", unsized.StatusCode, 413)

	var deep any = "x"
	for range 200 {
		deep = map[string]any{"a": deep}
	}
	message := a2atest.Text("hi")
	message.Metadata = deep.(map[string]any)
	a2atest.Refused(f.On(a2atest.GRPC).TrySend(t, a2atest.Waiting(message)))(t, -32600)
	_, refusal := f.On(a2atest.GRPC).TrySend(t, a2atest.Waiting(a2atest.Text(strings.Repeat("a", 70000))))
	testkit.Contains(t, fmt.Sprint(refusal), "larger than")
}

func TestGRPCCarriesDataThatIsNotAnObject(t *testing.T) {
	t.Parallel()
	f := start(t, testkit.Options{Files: approvalAgent(t)})
	unclear := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart([]any{1.0, 2.0}))
	unclear.TaskID = f.Send(t, a2atest.Text("delete_note a")).ID
	f.Send(t, unclear)
	connection, err := grpc.NewClient(strings.TrimPrefix(f.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	defer connection.Close()
	// The generated client, since the SDK's own would empty the part.
	client := a2apb.NewA2AServiceClient(connection)
	page, err := client.ListTasks(t.Context(), &a2apb.ListTasksRequest{})
	check(t, err)
	again := page.GetTasks()[0].GetHistory()[1]
	again.MessageId = "again"
	reply, err := client.SendMessage(t.Context(), &a2apb.SendMessageRequest{Message: again})
	check(t, err)
	wantEqual(t, "data", reply.GetTask().GetHistory()[2].GetParts()[0].GetData().AsInterface(), unclear.Parts[0].Data())
}

func TestAPageOfHeavyTasksEndsEarly(t *testing.T) {
	t.Parallel()
	f := startDemo(t)
	for range 7 { // each weighs 6 MB
		wantStatus(t, f.Client, "POST", "/a2a/v1/message:send", `{"configuration":{"historyLength":0},"message":{"messageId":"m","role":1,
			"parts":[{"text":"a"}],"metadata":{"x":[{}`+strings.Repeat(",{}", 95_000)+`]}}}`, 200)
	}
	first := f.List(t, &a2a.ListTasksRequest{HistoryLength: new(0)})
	rest := f.List(t, &a2a.ListTasksRequest{HistoryLength: new(0), PageToken: first.NextPageToken})
	wantEqual(t, "sizes", []int{len(first.Tasks), len(rest.Tasks), rest.TotalSize}, []int{6, 1, 7})
}

func TestJSONRPCEnvelope(t *testing.T) {
	t.Parallel()
	f := startDemo(t)
	for _, path := range []string{"/a2a/v1/rpc", "/", "/agents/demo"} {
		for body, code := range map[string]int{
			``: -32700, `{`: -32700, `{} {}`: -32700, `[]`: -32600, `null`: -32600,
			`{"jsonrpc":"1.0","id":1,"method":"x"}`:  -32600,
			`{"jsonrpc":"2.0","id":1}`:               -32600,
			`{"jsonrpc":"2.0","id":1,"method":5}`:    -32600,
			`{"jsonrpc":"2.0","id":{},"method":"x"}`: -32600,
			`{"jsonrpc":"2.0","id":1,"method":"x"}`:  -32601,
		} {
			status := 200
			if path == "/agents/demo" && !strings.Contains(body, "jsonrpc") {
				status = 400
			}
			wantFields(t, wantStatus(t, f.Client, "POST", path, body, status), fields{"jsonrpc": "2.0", "error.code": code})
		}
		for _, id := range []string{`12345678901234567890123`, `1.50`, `"a\u0062<"`, `null`, `-0`} {
			testkit.Contains(t, wantStatus(t, f.Client, "POST", path, `{"method":"x", "id": `+id+` ,"jsonrpc":"2.0"}`, 200), `"id":`+id+`,`)
		}
	}
	testkit.Contains(t, wantStatus(t, f.Client, "POST", "/", rpc("SendMessage", hello), 200), "-32601", "/a2a/v1/rpc")
	testkit.Contains(t, wantStatus(t, f.Client, "POST", "/a2a/v1/rpc", rpc("message/send", legacyHello), 200), "-32601")
	wantFields(t, wantStatus(t, f.Client, "POST", "/a2a/v1/rpc", rpc("GetTask", `{"id":"x"}`), 200), fields{
		"error.code": -32001, "error.data.0.reason": "TASK_NOT_FOUND", "error.data.0.domain": "a2a-protocol.org",
	})
	wantFields(t, wantStatus(t, f.Client, "POST", "/a2a/v1/rpc", `{"jsonrpc":"2.0","id":1,"method":"ListTasks"}`, 200), fields{
		"result.tasks.#": 0, "result.nextPageToken": "", "result.totalSize": 0,
	})
}

func TestProtoJSONSpellings(t *testing.T) {
	t.Parallel()
	f := startDemo(t)
	body := "\uFEFF" + `{"message":{"message_id":"m","context_id":"c","task_id":null,"role":1,"later":[1],` + "\r\n" +
		`"parts":[{"text":"hi","media_type":"text/plain","raw":null}],"metadata":{"big":12345678901234567890}},` +
		`"configuration":{"return_immediately":false,"history_length":"1"}}`
	reply := wantStatus(t, f.Client, "POST", "/a2a/v1/message:send", body, 200)
	wantFields(t, reply, fields{"task.contextId": "c", "task.status.state": "TASK_STATE_COMPLETED", "task.history.0.role": "ROLE_USER"})
	testkit.Contains(t, reply, `"big":12345678901234567890`)
	wantFields(t, wantStatus(t, f.Client, "GET", "/a2a/v1/tasks?status=3&context_id=c&statusTimestampAfter=2020-01-01T00:00:00+01:00&includeArtifacts=True", "", 200),
		fields{"tasks.0.artifacts.#": 2})
	for state, count := range map[string]int{"completed": 1, "input-required": 0} {
		wantFields(t, wantStatus(t, f.Client, "GET", "/a2a/v1/tasks?status="+state, "", 200), fields{"totalSize": count})
	}
	for _, query := range []string{"status=done", "pageSize=0", "pageSize=x", "includeArtifacts=maybe", "statusTimestampAfter=yesterday"} {
		wantFields(t, wantStatus(t, f.Client, "GET", "/a2a/v1/tasks?"+query, "", 400), fields{"error.status": "INVALID_ARGUMENT"})
	}
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	prompt, _ := f.held(t)
	task := "/a2a/v1/tasks/" + string(f.Start(t, a2atest.Text(prompt)).ID)
	for _, route := range []string{"GET :subscribe", "POST :subscribe", "GET /subscribe", "POST /subscribe/", "GET %3Asubscribe"} {
		method, suffix, _ := strings.Cut(route, " ")
		response, err := f.Do(t, method, task+suffix, "")
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, route, response.Header.Get("Content-Type"), "text/event-stream")
		response.Body.Close()
	}
	wantFields(t, wantStatus(t, f.Client, "POST", task+"/cancel", "", 200), fields{"status.state": "TASK_STATE_CANCELED"})
	for _, path := range []string{task + "/", "/a2a/v1/tasks/", "/health/", "/a2a/v1/default/tasks", "/agents/helper/a2a/v1/default/tasks"} {
		wantStatus(t, f.Client, "GET", path, "", 200)
	}
	wantStatus(t, f.Client, "POST", "/a2a/v1/rpc/", rpc("SendMessage", hello), 200)
	wantStatus(t, f.Client, "POST", "/a2a/v1/default/message:send", hello, 200)
	wantStatus(t, f.Client, "POST", "/a2a/v1/messages/message:send", hello, 403)
	for _, route := range []string{"GET /", "GET " + task + ":cancel", "POST " + task + ":explode", "POST " + task, "POST /a2a/v1/message:other"} {
		method, path, _ := strings.Cut(route, " ")
		wantStatus(t, f.Client, method, path, hello, 404)
	}
	wantFields(t, wantStatus(t, f.Client, "GET", "/a2a/v1/tasks/x", "", 404), fields{
		"error.code": 404, "error.status": "NOT_FOUND", "error.message": "task not found: x",
		"error.details.0.reason": "TASK_NOT_FOUND", "error.details.0.@type": "type.googleapis.com/google.rpc.ErrorInfo",
	})
	response, _ := f.With("Accept", "application/a2a+json").Fetch(t, "GET", task, "")
	wantEqual(t, "content type", response.Header.Get("Content-Type"), "application/a2a+json")

	for _, route := range []string{"POST ", "GET ", "GET /c", "DELETE /c"} {
		method, suffix, _ := strings.Cut(route, " ")
		testkit.Contains(t, wantStatus(t, f.Client, method, task+"/pushNotificationConfigs"+suffix, "", 400), "PUSH_NOTIFICATION_NOT_SUPPORTED")
	}
	testkit.Contains(t, wantStatus(t, f.Client, "GET", "/a2a/v1/extendedAgentCard", "", 400), "UNSUPPORTED_OPERATION")
	for method, code := range map[string]int{
		"CreateTaskPushNotificationConfig": -32003, "GetTaskPushNotificationConfig": -32003, "ListTaskPushNotificationConfigs": -32003,
		"DeleteTaskPushNotificationConfig": -32003, "GetExtendedAgentCard": -32004,
	} {
		wantFields(t, wantStatus(t, f.Client, "POST", "/a2a/v1/rpc", rpc(method, "{}"), 200), fields{"error.code": code})
	}
	for _, method := range []string{"tasks/pushNotificationConfig/set", "agent/getAuthenticatedExtendedCard", "tasks/list"} {
		for _, path := range []string{"/", "/agents/helper"} {
			reply := wantStatus(t, f.With("A2A-Version", "0.3"), "POST", path, rpc(method, "{}"), 200)
			wantFields(t, reply, fields{"error.code": -32601, "error.data": nil})
		}
	}
}

func TestA2AIsOffByDefault(t *testing.T) {
	t.Parallel()
	c := a2atest.Client{URL: testkit.Start(t, testkit.Options{Args: []string{"--provider", "demo"}}).URL}
	for _, route := range []string{"GET /.well-known/agent-card.json", "POST /", "POST /a2a/v1/rpc", "GET /a2a/v1/tasks", "POST /agents/demo"} {
		method, path, _ := strings.Cut(route, " ")
		wantStatus(t, c, method, path, hello, 404)
	}
	wantStatus(t, c, "GET", "/health", "", 200)
	wantEqual(t, "the body of a HEAD", wantStatus(t, c, "HEAD", "/health", "", 200), "")
	wantStatus(t, c, "GET", "/v1/models", "", 200)
}

func TestWaitingAndVersions(t *testing.T) {
	t.Parallel()
	plain, strict := startDemo(t), startDemo(t, "--strict-spec")
	bare := func() *a2a.SendMessageRequest { return &a2a.SendMessageRequest{Message: a2atest.Text("hi")} }
	plain.Each(t, a2atest.All, func(t *testing.T, c a2atest.Client) {
		for range 20 { // however fast the agent is
			sent, _ := c.TrySend(t, bare())
			a2atest.WantState(t, sent, map[bool]a2a.TaskState{true: a2a.TaskStateCompleted, false: a2a.TaskStateWorking}[c.Binding == a2atest.GRPC])
		}
		sent, _ := strict.On(c.Binding).TrySend(t, bare())
		a2atest.WantAnswer(t, sent, "hi")

		own := map[bool]string{true: "0.3", false: "1.0"}[c.Binding == a2atest.Legacy]
		strict.On(c.Binding).With("A2A-Version", own+".1").Send(t, a2atest.Text("hi"))
		a2atest.Refused(strict.On(c.Binding).With("A2A-Version", own+"1").TrySend(t, bare()))(t, -32009)
		c = c.With("A2A-Version", "99.0")
		if c.Binding == a2atest.RPC || c.Binding == a2atest.GRPC {
			a2atest.Refused(c.TrySend(t, bare()))(t, -32009)
		} else {
			c.Send(t, a2atest.Text("hi"))
		}
	})
	testkit.Contains(t, wantStatus(t, plain.Client, "POST", "/a2a/v1/rpc?A2A-Version=0.3", rpc("SendMessage", hello), 200), "-32009")
	withConfig := strings.TrimSuffix(legacyHello, "}") + `,"configuration":{}}`
	wantFields(t, wantStatus(t, plain.Client, "POST", "/", rpc("message/send", withConfig), 200), fields{"result.status.state": "completed"})
}

// Kuru posts without reading a card, never polls, and joins every text that it finds with newlines.
func TestACallerLikeKuruGetsTheAnswerOnce(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	for i, path := range []string{"/a2a/v1/rpc", "/a2a/v1/rpc/", "/agents/helper"} {
		reply := wantStatus(t, f.With("A2A-Version", "1.0"), "POST", path, fmt.Sprintf(`{"jsonrpc":"2.0","id":"call-id","method":"SendMessage","params":{
			"message":{"messageId":"m%d","contextId":"session:sender","role":"ROLE_USER","parts":[{"text":"three whole words"}]},
			"configuration":{"acceptedOutputModes":["text/plain"],"returnImmediately":false}}}`, i), 200)
		wantFields(t, reply, fields{
			"id": "call-id", "result.task.status.state": "TASK_STATE_COMPLETED", "result.task.status.message": nil,
			"result.task.artifacts.#": 1, "result.task.artifacts.0.parts.#": 1, "result.task.artifacts.0.parts.0.text": "three whole words",
		})
		if result := at(t, reply, "result").(map[string]any); len(result) != 1 || strings.Contains(reply, `"error"`) {
			t.Errorf("Kuru refuses a second key in the result, and any error key: %s", reply)
		}
	}
}
