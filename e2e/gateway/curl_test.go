package gateway_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

// These are the requests that Aura's users know from its documentation, made with the real curl.
func TestCurl(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	curl := func(path string, args ...string) string {
		t.Helper()
		output, err := exec.Command("curl", append([]string{"-sS", "--noproxy", "*", f.URL + path}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("curl: %v: %s", err, output)
		}
		return string(output)
	}
	post := func(path, body string, headers ...string) string {
		t.Helper()
		args := []string{"-X", "POST", "-H", "Content-Type: application/json", "-d", body}
		for _, header := range headers {
			args = append(args, "-H", header)
		}
		return curl(path, args...)
	}
	message := func(id, text, more string) string {
		return fmt.Sprintf(`{"message":{"messageId":%q,"role":"ROLE_USER","parts":[{"text":%q}]%s}}`, id, text, more)
	}
	finished := func(reply, path string) string {
		t.Helper()
		id := at(t, reply, path).(string)
		f.Await(t, a2a.TaskID(id))
		return id
	}
	const version, model = "A2A-Version: 1.0", "x-aura-model: ignored-with-one-agent"

	wantFields(t, curl("/.well-known/agent-card.json"), fields{"name": "helper", "url": f.URL + "/"})
	wantFields(t, curl("/health"), fields{"status": "healthy", "session_store.backend": "memory", "session_store.ping.ok": true, "a2a_server.version": "1.0"})

	sent := post("/a2a/v1/message:send", message("msg-001", "What is 2 + 2?", ""), version)
	wantFields(t, sent, fields{"task.status.state": "TASK_STATE_WORKING", "task.history.0.messageId": "msg-001", "task.artifacts": nil})
	id, context := finished(sent, "task.id"), at(t, sent, "task.contextId").(string)
	wantFields(t, curl("/a2a/v1/tasks/"+id), fields{
		"contextId": context, "status.state": "TASK_STATE_COMPLETED", "status.message": nil, "history.#": 1,
		"artifacts.0.name": "Response", "artifacts.0.parts.#": 1, "artifacts.0.parts.0.text": "What is 2 + 2?",
		"artifacts.1.name": "Final Info", "artifacts.1.parts.0.text": "What is 2 + 2?",
		"artifacts.1.metadata.input_tokens": 5, "artifacts.1.metadata.output_tokens": 5, "artifacts.1.metadata.total_tokens": 10,
	})
	wantFields(t, curl("/a2a/v1/tasks"), fields{"totalSize": 1, "tasks.0.id": id, "nextPageToken": "", "pageSize": 50})

	followUp := post("/a2a/v1/message:send", message("msg-002", "recall it", `,"contextId":"`+context+`"`), version, model)
	a2atest.WantAnswer(t, f.Get(t, a2a.TaskID(finished(followUp, "task.id"))), "user: What is 2 + 2?|assistant: What is 2 + 2?|user: recall it")

	running := at(t, post("/a2a/v1/message:send", message("msg-001", "hold rest", "")), "task.id").(string)
	wantFields(t, curl("/a2a/v1/tasks/"+running+":cancel", "-X", "POST"), fields{"status.state": "TASK_STATE_CANCELED"})

	running = at(t, post("/a2a/v1/rpc", rpc("SendMessage", message("msg-002", "hold rpc", "")), version, model), "result.task.id").(string)
	wantFields(t, post("/a2a/v1/rpc", rpc("GetTask", `{"id":"`+running+`"}`), version), fields{"id": 1, "result.status.state": "TASK_STATE_WORKING"})
	wantFields(t, post("/a2a/v1/rpc", rpc("CancelTask", `{"id":"`+running+`"}`), version), fields{"result.status.state": "TASK_STATE_CANCELED"})

	sent = post("/", rpc("message/send", legacyHello))
	wantFields(t, sent, fields{"result.kind": "task", "result.status.state": "working", "result.history.0.role": "user"})
	id = finished(sent, "result.id")
	wantFields(t, post("/", rpc("tasks/get", `{"id":"`+id+`"}`)), fields{"result.status.state": "completed", "result.artifacts.1.parts.0.kind": "text"})
	wantFields(t, curl("/a2a/v1/tasks/"+id), fields{"status.state": "TASK_STATE_COMPLETED"})
}
