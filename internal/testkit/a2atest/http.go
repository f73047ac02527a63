package a2atest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	legacy "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/aura-gateway/aura/internal/testkit"
)

var httpClient = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func broken(err error) *Error { return &Error{Message: err.Error()} }

// Do makes any request with the client's headers. The reply's body is closed when the test ends.
func (c Client) Do(t testing.TB, method, path, body string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*testkit.Patience)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, c.Header)
	request.Host = c.Header.Get("Host")
	return httpClient.Do(request)
}

// Fetch is Do that reads the whole reply.
func (c Client) Fetch(t testing.TB, method, path, body string) (*http.Response, string) {
	t.Helper()
	response, err := c.Do(t, method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response, string(reply)
}

// RPCPath is where the client's JSON-RPC binding is, under its URL.
func (c Client) RPCPath() string {
	if c.Binding == Legacy {
		return "/"
	}
	return "/a2a/v1/rpc"
}

// operation is one call in each HTTP binding's spelling.
type operation struct {
	rest, method, legacyMethod string
	params, legacyParams       any
}

func (c Client) open(t testing.TB, op operation) (*http.Response, *Error) {
	verb, path, body := http.MethodPost, c.RPCPath(), op.params
	switch c.Binding {
	case REST:
		verb, path, _ = strings.Cut(op.rest, " ")
		path = "/a2a/v1" + path
	case Legacy:
		body = map[string]any{"jsonrpc": "2.0", "id": 1, "method": op.legacyMethod, "params": op.legacyParams}
	default:
		body = map[string]any{"jsonrpc": "2.0", "id": 1, "method": op.method, "params": op.params}
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, broken(err)
	}
	if verb != http.MethodPost {
		encoded = nil
	}
	response, err := c.Do(t, verb, path, string(encoded))
	if err != nil {
		return nil, broken(err)
	}
	return response, nil
}

// Unwrap returns the result in a reply or a frame of the client's binding, or the error in it.
func (c Client) Unwrap(response *http.Response, document []byte) (json.RawMessage, *Error) {
	var envelope struct {
		Result json.RawMessage
		Error  *struct {
			Code    int
			Message string
			Details []struct{ Reason string }
		}
	}
	if err := json.Unmarshal(document, &envelope); err != nil {
		return nil, &Error{Status: response.StatusCode, Message: fmt.Sprintf("%v in %.200q", err, document)}
	}
	switch refusal := envelope.Error; {
	case refusal != nil:
		if len(refusal.Details) > 0 {
			refusal.Code = codes[refusal.Details[0].Reason]
		}
		return nil, &Error{Code: refusal.Code, Message: refusal.Message, Status: response.StatusCode, Header: response.Header}
	case c.Binding == REST:
		return document, nil
	default:
		return envelope.Result, nil
	}
}

func (c Client) result(response *http.Response) (json.RawMessage, *Error) {
	defer response.Body.Close()
	document, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, broken(err)
	}
	return c.Unwrap(response, document)
}

func (c Client) call(t testing.TB, op operation) (json.RawMessage, *Error) {
	response, refusal := c.open(t, op)
	if refusal != nil {
		return nil, refusal
	}
	return c.result(response)
}

func (c Client) event(document []byte) (a2a.Event, error) {
	if c.Binding != Legacy {
		var wrapper a2a.StreamResponse
		err := json.Unmarshal(document, &wrapper)
		return wrapper.Event, err
	}
	event, err := legacy.UnmarshalEventJSON(document)
	if err != nil {
		return nil, err
	}
	return a2av0.ToV1Event(event)
}

func (c Client) task(t testing.TB, op operation, wrapped bool) (*a2a.Task, *Error) {
	document, refusal := c.call(t, op)
	if refusal != nil {
		return nil, refusal
	}
	if !wrapped && c.Binding != Legacy {
		document = bytes.Join([][]byte{[]byte(`{"task":`), document, []byte("}")}, nil)
	}
	event, err := c.event(document)
	task, isTask := event.(*a2a.Task)
	if !isTask {
		return nil, broken(fmt.Errorf("%s is not a task: %w", document, err))
	}
	return task, nil
}

func legacySend(request *a2a.SendMessageRequest) any {
	params := a2av0.FromV1SendMessageRequest(request)
	if request.Config == nil {
		params.Config = nil
	}
	return params
}

func taskPath(id a2a.TaskID) string { return "/tasks/" + url.PathEscape(string(id)) }

// query spells a request's JSON members as REST query parameters.
func query(request any) string {
	var members map[string]any
	encoded, _ := json.Marshal(request) // the SDK's requests always marshal
	_ = json.Unmarshal(encoded, &members)
	values := url.Values{}
	for name, value := range members {
		if name != "id" {
			values.Set(name, fmt.Sprint(value))
		}
	}
	return "?" + values.Encode()
}

// TrySend sends a request.
func (c Client) TrySend(t testing.TB, request *a2a.SendMessageRequest) (*a2a.Task, *Error) {
	if c.Binding == GRPC {
		result, refusal := overGRPC(t, c, a2aclient.Transport.SendMessage, request)
		task, _ := result.(*a2a.Task)
		return task, refusal
	}
	return c.task(t, operation{"POST /message:send", "SendMessage", "message/send", request, legacySend(request)}, true)
}

// TryGet gets a task.
func (c Client) TryGet(t testing.TB, request *a2a.GetTaskRequest) (*a2a.Task, *Error) {
	if c.Binding == GRPC {
		return overGRPC(t, c, a2aclient.Transport.GetTask, request)
	}
	return c.task(t, operation{"GET " + taskPath(request.ID) + query(request), "GetTask", "tasks/get", request, request}, false)
}

// TryCancel cancels a task.
func (c Client) TryCancel(t testing.TB, id a2a.TaskID) (*a2a.Task, *Error) {
	request := &a2a.CancelTaskRequest{ID: id}
	if c.Binding == GRPC {
		return overGRPC(t, c, a2aclient.Transport.CancelTask, request)
	}
	return c.task(t, operation{"POST " + taskPath(id) + ":cancel", "CancelTask", "tasks/cancel", request, request}, false)
}

// TryList lists tasks.
func (c Client) TryList(t testing.TB, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, *Error) {
	switch c.Binding {
	case GRPC:
		return overGRPC(t, c, a2aclient.Transport.ListTasks, request)
	case Legacy:
		c.Binding = RPC
	}
	document, refusal := c.call(t, operation{rest: "GET /tasks" + query(request), method: "ListTasks", params: request})
	if refusal != nil {
		return nil, refusal
	}
	page := &a2a.ListTasksResponse{}
	if err := json.Unmarshal(document, page); err != nil {
		return nil, broken(err)
	}
	return page, nil
}

// TryStream sends a request and opens its stream.
func (c Client) TryStream(t testing.TB, request *a2a.SendMessageRequest) (*Stream, *Error) {
	if c.Binding == GRPC {
		return streamOverGRPC(t, c, a2aclient.Transport.SendStreamingMessage, request)
	}
	return c.stream(t, operation{"POST /message:stream", "SendStreamingMessage", "message/stream", request, legacySend(request)})
}

// TrySubscribe opens a task's stream.
func (c Client) TrySubscribe(t testing.TB, id a2a.TaskID) (*Stream, *Error) {
	request := &a2a.SubscribeToTaskRequest{ID: id}
	if c.Binding == GRPC {
		return streamOverGRPC(t, c, a2aclient.Transport.SubscribeToTask, request)
	}
	return c.stream(t, operation{"GET " + taskPath(id) + ":subscribe", "SubscribeToTask", "tasks/resubscribe", request, request})
}
