// Package triggers_test posts JSON bodies to the triggers of the built binary.
package triggers_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/gjson"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

const (
	key          = "the-key-of-acme-0123456789"
	notifySecret = "the-secret-of-the-receiver"
	triggers     = `
[triggers.plain]
prompt = "Look at this."
[triggers.alerts]
prompt = "Find the cause."
conversation = "alerts.0.service"
ignore = ["reason", "meta.sent"]
notify = { url = "%s/findings", headers = { Authorization = "` + notifySecret + `" } }
`
)

// receiver is the operator's end of notify.
type receiver struct {
	*httptest.Server
	down  atomic.Bool
	tasks chan *a2a.Task
}

func startReceiver(t *testing.T) *receiver {
	r := &receiver{tasks: make(chan *a2a.Task, 100)}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if r.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		testkit.Same(t, []string{request.URL.Path, request.Header.Get("Authorization"), request.Header.Get("Content-Type")}, []string{"/findings", notifySecret, "application/json"})
		r.tasks <- taskIn(t, string(body))
	}))
	t.Cleanup(r.Close)
	return r
}

func taskIn(t *testing.T, body string) *a2a.Task {
	var envelope struct{ Task *a2a.Task }
	if err := json.Unmarshal([]byte(body), &envelope); err != nil || envelope.Task == nil {
		t.Errorf("%s holds no task: %v", body, err)
		return &a2a.Task{}
	}
	return envelope.Task
}

func start(t *testing.T, agent string, env []string, args ...string) (*testkit.Server, a2atest.Client) {
	g := a2atest.Start(t, testkit.Options{Env: env, Args: append([]string{"--tenants", "tenants.toml"}, args...), Files: map[string]string{
		"config.toml": agent,
		"tenants.toml": "[tenants.acme]\napi_keys = ['" + key + "']\nagents = ['*']\n[tenants.small]\napi_keys = ['small-" + key + "']\nrequests_per_minute = 1\n" +
			"[tenants.acme.users.lead]\napi_keys = ['lead-" + key + "']\ngroups = ['oncall']\n" +
			"[tenants.other]\napi_keys = ['other-" + key + "']\nagents = ['none']\n",
	}})
	return g.Server, g.With("Authorization", "Bearer "+key)
}

func as(client a2atest.Client, holder string) a2atest.Client {
	return a2atest.Client{URL: client.URL}.With("Authorization", "Bearer "+holder+"-"+key)
}

func fire(t *testing.T, client a2atest.Client, trigger, body string) *a2a.Task {
	t.Helper()
	response, reply := client.Fetch(t, http.MethodPost, "/agents/sre/triggers/"+trigger, body)
	if response.StatusCode != http.StatusAccepted {
		t.Fatalf("%s got %d %s", body, response.StatusCode, reply)
	}
	return taskIn(t, reply)
}

func answerOf(task *a2a.Task) string { return a2atest.ArtifactText(task, "final") }

func TestAnyJSONBecomesATask(t *testing.T) {
	t.Parallel()
	model, hooks := modeltest.Start(t, nil), startReceiver(t)
	_, client := start(t, model.AgentTOML("sre")+fmt.Sprintf(triggers, hooks.URL), nil)
	for _, body := range []string{`{"id":12345678901234567890}`, `[1,"a"]`, `"yes"`, `null`, `0`, `{}`} {
		done := client.Await(t, fire(t, client, "plain", "\uFEFF"+body+"\r\n").ID)
		testkit.Contains(t, answerOf(done), "Look at this.", "(application/json, ", "\n"+body+"\n[End of file]")
	}

	first := fire(t, client, "alerts", `{"alerts":[{"service":"db"}],"state":"firing","reason":"first","meta":{"sent":1}}`)
	repeat := fire(t, client, "alerts", `{"state": "firing", "meta": {"sent": 2}, "alerts": [{"service": "db"}]}`)
	resolved := fire(t, client, "alerts", `{"alerts":[{"service":"db"}],"state":"resolved"}`)
	testkit.Same(t, []any{repeat.ID, resolved.ContextID}, []any{first.ID, first.ContextID})
	conversations := map[string]bool{first.ContextID: true}
	for _, body := range []string{`{"alerts":[{"service":"web"}]}`, `{"alerts":[]}`, `{"alerts":7}`} {
		conversations[fire(t, client, "alerts", body).ContextID] = true
	}
	testkit.Same(t, len(conversations), 4)
	told := map[a2a.TaskID]*a2a.Task{}
	for range 5 {
		finished := testkit.Receive(t, hooks.tasks)
		a2atest.WantState(t, finished, a2a.TaskStateCompleted)
		told[finished.ID] = finished
	}
	testkit.Same(t, []int{len(told), model.Count(), len(told[resolved.ID].Artifacts)}, []int{5, 11, 1})
	testkit.Contains(t, answerOf(told[resolved.ID]), "Find the cause.", `"state":"resolved"`)

	small := as(client, "small")
	testkit.Same(t, fire(t, small, "plain", "1").ID, fire(t, small, "plain", "1").ID)
	for _, test := range []struct {
		client     a2atest.Client
		path, body string
		status     int
	}{
		{client, "sre/triggers/plain", "", 400},
		{client, "sre/triggers/plain", "a=b", 400},
		{client, "sre/triggers/nope", "{}", 404},
		{client, "nope/triggers/plain", "{}", 404},
		{as(client, "wrong"), "sre/triggers/plain", "{}", 401},
		{as(client, "other"), "sre/triggers/plain", "{}", 404},
		{small, "sre/triggers/plain", "2", 429},
	} {
		if response, reply := test.client.Fetch(t, http.MethodPost, "/agents/"+test.path, test.body); response.StatusCode != test.status {
			t.Errorf("%s with %q got %d %s, want %d", test.path, test.body, response.StatusCode, reply, test.status)
		}
	}
}

func TestNotifyOutlivesItsReplicaAndIsNotTheCallers(t *testing.T) {
	t.Parallel()
	hooks := startReceiver(t)
	hooks.down.Store(true)
	broken := modeltest.Start(t, func(call *modeltest.Call) { call.Fail(http.StatusBadRequest, "no") })
	agent := broken.AgentTOML("sre") + fmt.Sprintf(triggers, hooks.URL)
	env := []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + redistest.Start(t).URL}
	first, client := start(t, agent, env, "--push-allow", "localhost")
	started := fire(t, client, "alerts", "{}")
	first.AwaitLog(t, regexp.MustCompile("a webhook failed"))

	configs := "/a2a/v1/tasks/" + string(started.ID) + "/pushNotificationConfigs"
	_, listed := client.Fetch(t, http.MethodGet, configs, "")
	testkit.Contains(t, listed, `"configs":[]`)
	removal, _ := client.Fetch(t, http.MethodDelete, configs+"/trigger%2Falerts", "")
	testkit.Same(t, removal.StatusCode, http.StatusBadRequest)

	first.Signal(syscall.SIGTERM)
	first.Wait(t)
	hooks.down.Store(false)
	_, client = start(t, agent, env)
	failed := testkit.Receive(t, hooks.tasks)
	testkit.Same(t, []any{failed.ID, failed.Status.State}, []any{started.ID, a2a.TaskStateFailed})
	testkit.Same(t, []any{fire(t, client, "alerts", "{}").ID, broken.Count()}, []any{started.ID, 1})
}

func TestAGuardedToolIsRefusedWithNobodyToAsk(t *testing.T) {
	t.Parallel()
	tools := mcptest.Start(t, mcptest.Options{})
	_, client := start(t, modeltest.Start(t, deleteANote).AgentTOML("sre")+tools.TOML("notes")+
		"\n[hitl]\nrequire_approval = ['delete_*']\n[triggers.plain]\nprompt = 'Tidy up.'\n", nil)
	done := client.Await(t, fire(t, client, "plain", `{"decision_type":"approve"}`).ID)
	testkit.Contains(t, answerOf(done), "approval")
	testkit.Same(t, len(tools.Runs("delete_note")), 0)
}

func TestAnApproverDecidesForATriggeredTask(t *testing.T) {
	t.Parallel()
	tools, hooks := mcptest.Start(t, mcptest.Options{}), startReceiver(t)
	_, client := start(t, modeltest.Start(t, deleteANote).AgentTOML("sre")+tools.TOML("notes")+
		"\n[hitl]\nrequire_approval = ['delete_*']\napprovers = ['oncall']\n"+fmt.Sprintf(triggers, hooks.URL), nil)
	started, lead := fire(t, client, "alerts", "{}"), as(client, "lead")
	var id string
	testkit.Eventually(t, "the call waits for an approver", func() bool {
		_, listed := lead.Fetch(t, http.MethodGet, "/v1/approvals", "")
		id = gjson.Get(listed, "approvals.0.id").Str
		return id != ""
	})
	testkit.Same(t, []int{len(tools.Runs("delete_note")), len(hooks.tasks)}, []int{0, 0})
	lead.Fetch(t, http.MethodPost, "/v1/approvals/"+id, `{"approved":true}`)
	finished := testkit.Receive(t, hooks.tasks)
	testkit.Same(t, []any{finished.ID, answerOf(finished)}, []any{started.ID, "deleted old"})
}

func deleteANote(call *modeltest.Call) {
	if results := call.ToolResults(); len(results) > 0 {
		call.Text(results[0])
		return
	}
	call.ToolCall("call_1", "delete_note", `{"text":"old"}`)
}

func TestARemoteAgentPassesTheBodyOn(t *testing.T) {
	t.Parallel()
	peer := testkit.Start(t, testkit.Options{Args: []string{"--enable-a2a"}, Files: map[string]string{
		"config.toml": modeltest.Start(t, nil).AgentTOML("far", `input_modes = ["application/json"]`),
	}})
	_, client := start(t, fmt.Sprintf("[agent]\nname = 'sre'\n[agent.remote]\nurl = '%s/agents/far'\n[triggers.plain]\nprompt = 'Look.'\n", peer.URL), nil)
	testkit.Contains(t, answerOf(client.Await(t, fire(t, client, "plain", `{"a":1}`).ID)), "Look.", `{"a":1}`)
}
