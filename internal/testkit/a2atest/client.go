// Package a2atest calls a gateway through any binding, so that one test can cover them all. It reads
// and writes with the official SDK's types and converters, never with the gateway's own codec.
package a2atest

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Binding is a way in.
type Binding string

// The bindings. GRPC needs --enable-grpc.
const (
	REST   Binding = "rest"
	RPC    Binding = "jsonrpc"
	Legacy Binding = "v0.3"
	GRPC   Binding = "grpc"
)

// HTTP are the bindings that --enable-a2a mounts, and All adds gRPC.
var (
	HTTP = []Binding{REST, RPC, Legacy}
	All  = []Binding{REST, RPC, Legacy, GRPC}
)

// Client is a caller. Its methods whose names start with Try return the gateway's refusal, and the
// others fail the test on one.
type Client struct {
	// URL is the gateway's origin, or an agent's URL under it.
	URL     string
	Binding Binding
	Header  http.Header
}

// With returns a client that also sends this header.
func (c Client) With(name, value string) Client {
	c.Header = c.Header.Clone()
	if c.Header == nil {
		c.Header = http.Header{}
	}
	c.Header.Set(name, value)
	return c
}

// On returns the same caller on another binding.
func (c Client) On(binding Binding) Client {
	c.Binding = binding
	return c
}

// Each runs a parallel subtest for each binding.
func (c Client) Each(t *testing.T, bindings []Binding, test func(*testing.T, Client)) {
	t.Helper()
	for _, binding := range bindings {
		t.Run(string(binding), func(t *testing.T) {
			t.Parallel()
			test(t, c.On(binding))
		})
	}
}

// Error is a refusal, or with Code 0 a failure to reach the gateway or to understand it.
type Error struct {
	// Code is the JSON-RPC code, whatever the binding.
	Code    int
	Message string
	// Status and Header are those of the HTTP reply. gRPC gives a Status only for 401 and 403.
	Status int
	Header http.Header
}

func (e *Error) Error() string { return fmt.Sprintf("%d (HTTP %d): %s", e.Code, e.Status, e.Message) }

// codes maps the reasons of REST and gRPC errors to JSON-RPC codes.
var codes = map[string]int{
	"TASK_NOT_FOUND": -32001, "TASK_NOT_CANCELABLE": -32002, "PUSH_NOTIFICATION_NOT_SUPPORTED": -32003,
	"UNSUPPORTED_OPERATION": -32004, "CONTENT_TYPE_NOT_SUPPORTED": -32005, "VERSION_NOT_SUPPORTED": -32009,
	"PARSE_ERROR": -32700, "INVALID_REQUEST": -32600, "NOT_FOUND": -32601, "INVALID_PARAMS": -32602, "INTERNAL_ERROR": -32603,
	"UNAUTHENTICATED": -31401, "UNAUTHORIZED": -31403, "REQUEST_TOO_LARGE": -32600, "RATE_LIMITED": -32000, "UNAVAILABLE": -32603,
}

// Text is a user's message with a new id.
func Text(text string) *a2a.Message {
	return a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))
}

// TextIn is Text in a conversation.
func TextIn(contextID, text string) *a2a.Message {
	message := Text(text)
	message.ContextID = contextID
	return message
}

// Waiting is a request that waits for the message's turn.
func Waiting(message *a2a.Message) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{}}
}

// Immediate is a request that does not.
func Immediate(message *a2a.Message) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{ReturnImmediately: true}}
}

func must[T any](value T, refusal *Error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if refusal != nil {
			t.Fatal(refusal)
		}
		return value
	}
}

// Refused returns a check that a Try method gave this code: Refused(c.TryGet(t, id))(t, -32001).
func Refused[T any](value T, refusal *Error) func(t testing.TB, code int) Error {
	return func(t testing.TB, code int) Error {
		t.Helper()
		if refusal == nil || refusal.Code != code {
			t.Fatalf("got %+v and error %v, want error %d", value, refusal, code)
		}
		return *refusal
	}
}

// Send sends a message and waits for its turn.
func (c Client) Send(t testing.TB, message *a2a.Message) *a2a.Task {
	t.Helper()
	return must(c.TrySend(t, Waiting(message)))(t)
}

// Start sends a message and does not wait.
func (c Client) Start(t testing.TB, message *a2a.Message) *a2a.Task {
	t.Helper()
	return must(c.TrySend(t, Immediate(message)))(t)
}

// Get gets a task.
func (c Client) Get(t testing.TB, id a2a.TaskID) *a2a.Task {
	t.Helper()
	return must(c.TryGet(t, &a2a.GetTaskRequest{ID: id}))(t)
}

// Cancel cancels a task.
func (c Client) Cancel(t testing.TB, id a2a.TaskID) *a2a.Task {
	t.Helper()
	return must(c.TryCancel(t, id))(t)
}

// List lists tasks, over JSON-RPC 1.0 if the client's binding is 0.3, which has no list.
func (c Client) List(t testing.TB, request *a2a.ListTasksRequest) *a2a.ListTasksResponse {
	t.Helper()
	return must(c.TryList(t, request))(t)
}

// Stream sends a message and opens its stream.
func (c Client) Stream(t testing.TB, message *a2a.Message) *Stream {
	t.Helper()
	return must(c.TryStream(t, &a2a.SendMessageRequest{Message: message}))(t)
}

// Subscribe opens a task's stream.
func (c Client) Subscribe(t testing.TB, id a2a.TaskID) *Stream {
	t.Helper()
	return must(c.TrySubscribe(t, id))(t)
}

// Await returns a task once it has finished.
func (c Client) Await(t testing.TB, id a2a.TaskID) *a2a.Task {
	t.Helper()
	c.With("Last-Event-ID", "none").Subscribe(t, id).Rest(t)
	return c.Get(t, id)
}

// ArtifactText joins the text of a task's artifact. It is empty if there is no such artifact.
func ArtifactText(task *a2a.Task, id a2a.ArtifactID) (text string) {
	for _, artifact := range task.Artifacts {
		if artifact.ID == id {
			for _, part := range artifact.Parts {
				text += part.Text()
			}
		}
	}
	return text
}

// StatusText is the text of a task's status message.
func StatusText(task *a2a.Task) string {
	if task.Status.Message == nil {
		return ""
	}
	return task.Status.Message.Parts[0].Text()
}

// WantState fails the test unless the task is in this state.
func WantState(t testing.TB, task *a2a.Task, state a2a.TaskState) {
	t.Helper()
	if task.Status.State != state {
		t.Fatalf("the task is %s (%q), want %s", task.Status.State, StatusText(task), state)
	}
}

// WantAnswer fails the test unless the task completed with this answer.
func WantAnswer(t testing.TB, task *a2a.Task, answer string) {
	t.Helper()
	WantState(t, task, a2a.TaskStateCompleted)
	if got := ArtifactText(task, "final"); got != answer {
		t.Fatalf("the answer is %.200q, want %.200q", got, answer)
	}
}
