package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// recorder is a Sink over a real log, which also keeps each call.
type recorder struct {
	log      *task.Log
	updates  []*a2a.TaskArtifactUpdateEvent
	progress []*a2a.Message
	links    []Link
}

func newRecorder() *recorder {
	r := &recorder{log: task.NewLog("ours")}
	r.log.AddPrompt(&task.Prompt{Message: &a2a.Message{}})
	return r
}

func (r *recorder) Task() *a2a.Task { return r.log.Task() }

func (r *recorder) Artifact(update *a2a.TaskArtifactUpdateEvent) error {
	r.updates = append(r.updates, update)
	r.log.AddArtifact(update)
	return nil
}

func (r *recorder) Progress(message *a2a.Message, metadata map[string]any) error {
	r.progress = append(r.progress, message)
	r.log.AddStatus(&task.Status{TaskStatus: a2a.TaskStatus{State: a2a.TaskStateWorking, Message: message, Timestamp: &time.Time{}}, Metadata: metadata})
	return nil
}

func (r *recorder) Linked(link Link) error {
	r.links = append(r.links, link)
	return nil
}

// scripted is a JSON-RPC peer. Each call takes the next of its method's replies, and the last one
// repeats. A reply is one result, or the results of a stream, a line each.
type scripted struct {
	url     string
	mu      sync.Mutex
	methods []string
}

func startScripted(t *testing.T, replies map[string][]string) *scripted {
	s := &scripted{}
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		var call struct{ Method string }
		if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
			t.Error(err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.methods = append(s.methods, call.Method)
		queue := replies[call.Method]
		if len(queue) == 0 {
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":"1","error":{"code":-32601,"message":"no such method"}}`)
			return
		}
		replies[call.Method] = queue[min(1, len(queue)-1):]
		frame := "%s"
		if call.Method == "SendStreamingMessage" || call.Method == "SubscribeToTask" {
			w.Header().Set("Content-Type", eventStream)
			frame = "data: %s\n\n"
		}
		for result := range strings.SplitSeq(queue[0], "\n") {
			fmt.Fprintf(w, frame, rpcResult(result))
		}
	})
	return s
}

func (s *scripted) calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.methods)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func rpcResult(result string) string { return `{"jsonrpc":"2.0","id":"1","result":` + result + `}` }

const messageResult = `{"message":{"messageId":"r","role":"ROLE_AGENT","parts":[{"text":"hi"}]}}`

// snapshot is the peer's task, with a status message unless that is empty, and one artifact.
func snapshot(state, status string, texts ...string) string {
	t := a2a.Task{ID: "theirs", ContextID: "their-context", Status: a2a.TaskStatus{State: a2a.TaskState("TASK_STATE_" + state)}}
	t.Metadata = map[string]any{task.AgentKey: "their-agent"}
	if status != "" {
		t.Status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, &t, a2a.NewTextPart(status))
		t.Status.Message.ReferenceTasks = []a2a.TaskID{"another", "theirs"}
	}
	if len(texts) > 0 {
		t.Artifacts = []*a2a.Artifact{{ID: "out", Parts: textParts(texts...)}}
	}
	encoded, _ := json.Marshal(t) // only text
	return string(encoded)
}

func textParts(texts ...string) (parts a2a.ContentParts) {
	for _, text := range texts {
		parts = append(parts, a2a.NewTextPart(text))
	}
	return parts
}

func taskEvent(state, status string, texts ...string) string {
	return `{"task":` + snapshot(state, status, texts...) + `}`
}

func deltaEvent(text string) string {
	return fmt.Sprintf(`{"artifactUpdate":{"taskId":"theirs","append":true,"artifact":{"artifactId":"out","parts":[{"text":%q}]}}}`, text)
}

const completedEvent = `{"statusUpdate":{"taskId":"theirs","status":{"state":"TASK_STATE_COMPLETED"}}}`

func lines(events ...string) string { return strings.Join(events, "\n") }

func newClient(t *testing.T, cfg config.Peer, options Options) *Client {
	t.Helper()
	client, err := New(&cfg, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func ask(ctx context.Context, client *Client, link Link) (*recorder, task.Outcome, error) {
	sink := newRecorder()
	message := &a2a.Message{ID: "m", TaskID: link.TaskID, Role: a2a.MessageRoleUser, Parts: textParts("hello")}
	request := &task.Request{Key: task.Key{ID: "ours"}}
	outcome, err := client.NewDispatch(request, link, sink).Send(ctx, ctx, &a2a.SendMessageRequest{Message: message})
	return sink, outcome, err
}

func mustComplete(t *testing.T, client *Client, answer string) *recorder {
	t.Helper()
	sink, outcome, err := ask(t.Context(), client, Link{})
	if got := task.Answer(&a2a.Task{Artifacts: sink.Task().Artifacts}); err != nil || outcome.State != a2a.TaskStateCompleted || got != answer {
		t.Fatalf("got %s, %q, %v; want the answer %q", outcome.State, got, err, answer)
	}
	return sink
}

func mustFail(t *testing.T, client *Client, reason string) content.Failure {
	t.Helper()
	_, _, err := ask(t.Context(), client, Link{})
	failure, ok := errors.AsType[*content.Failure](err)
	if !ok || !strings.Contains(failure.Reason, reason) {
		t.Fatalf("got %v, want a failure that says %q", err, reason)
	}
	return *failure
}
