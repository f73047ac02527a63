package server

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/aura-gateway/aura/internal/testkit"
)

// describedRoutes finds each operation of the description by method and whole path.
func describedRoutes(spec *openapi3.T) map[string]*routers.Route {
	described := map[string]*routers.Route{}
	for path, item := range spec.Paths.Map() {
		servers := item.Servers
		if len(servers) == 0 {
			servers = spec.Servers
		}
		for _, server := range servers {
			for method, operation := range item.Operations() {
				described[method+" "+strings.TrimSuffix(server.URL, "/")+path] = &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: operation}
			}
		}
	}
	return described
}

func exampleBody(route Route, webhook string) string {
	const send = `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"a b"}]},"configuration":{}}`
	switch {
	case route.binding == bindingMCP && route.Method == http.MethodPost:
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"demo","arguments":{"message":"hi"}}}`
	case route.binding == bindingTrigger:
		return `{"status":"firing"}`
	case route.binding == bindingChat:
		return `{"model":"demo","messages":[{"role":"user","content":"hi"}]}`
	case route.binding == bindingLegacy:
		return `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"messageId":"m","role":"user","parts":[{"kind":"text","text":"a"}]}}}`
	case route.binding == bindingRPC:
		return `{"jsonrpc":"2.0","id":"a","method":"SendMessage","params":` + send + `}`
	case strings.HasPrefix(route.name, "Send"):
		return send
	case strings.HasPrefix(route.name, "Create"):
		return `{"id":"hook","url":"` + webhook + `","token":"t","authentication":{"scheme":"Bearer","credentials":"c"}}`
	default:
		return ""
	}
}

func exampleStatus(route Route) int {
	switch {
	case route.binding == bindingTrigger:
		return http.StatusAccepted
	case route.binding == bindingMCP && route.Method != http.MethodPost:
		return http.StatusMethodNotAllowed
	case route.name == "resource_metadata": // the server has no issuer
		return http.StatusNotFound
	}
	return http.StatusOK
}

func TestOpenAPIDescribesEveryRouteAndItsRealTraffic(t *testing.T) {
	s := everything(t, "localhost")
	spec := testkit.Must(openapi3.NewLoader().LoadFromData(record(s, newRequest(http.MethodGet, "/openapi.yaml", "", key)).Body.Bytes()))(t)
	if err := spec.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	openapi3filter.RegisterBodyDecoder("text/event-stream", openapi3filter.PlainBodyDecoder)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	webhook := strings.Replace(receiver.URL, "127.0.0.1", "localhost", 1)

	described := describedRoutes(spec)
	for _, route := range s.Routes() {
		name := route.Method + " " + route.Path
		operation := described[name]
		delete(described, name)
		if route.binding == bindingGRPC {
			continue
		} else if operation == nil {
			t.Errorf("%s is not described", name)
			continue
		}
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(route.Path, "/v1/approvals") {
				validateApprovalRoute(t, s, route, operation)
				return
			}
			id := newTaskWithWebhook(t, s, strings.HasSuffix(route.Path, "cancel"), webhook)
			if route.name == "admin_result" {
				id = newHoard(t, s)
			}
			for _, credential := range []string{keyFor(route), ""} {
				request := func() *http.Request {
					request := newRequest(route.Method, filled(route.Path, id), exampleBody(route, webhook), credential)
					request.Header.Set("Last-Event-ID", "0") // so that a finished task still gives a stream
					return request
				}
				reply := record(s, request())
				if credential != "" && (reply.Code != exampleStatus(route) || strings.HasPrefix(reply.Body.String(), `{"jsonrpc":"2.0","id":1,"error"`)) {
					t.Fatalf("got %d %s", reply.Code, reply.Body)
				}
				validate(t, operation, request(), id, reply)
			}
		})
	}
	for name := range described {
		t.Errorf("%s is described and not served", name)
	}
}

// newTaskWithWebhook returns a task that has finished, or one that runs until it is canceled.
func newTaskWithWebhook(t *testing.T, s *Server, running bool, webhook string) string {
	text := "a"
	if running {
		text = endless
	}
	return newTask(t, s, text, `"returnImmediately":`+strconv.FormatBool(running)+`,"taskPushNotificationConfig":{"id":"hook","url":"`+webhook+`"}`)
}

func validate(t *testing.T, route *routers.Route, request *http.Request, taskID string, reply *httptest.ResponseRecorder) {
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: route, Options: options, PathParams: map[string]string{}}
	for _, name := range []string{"agent", "tenant", "id", "config", "user", "contextId", "blob", "file", "model", "trigger"} {
		input.PathParams[name] = filled("{"+name+"}", taskID)
	}
	if err := openapi3filter.ValidateRequest(t.Context(), input); err != nil {
		t.Errorf("the request: %v", err)
	}
	body := reply.Body.String()
	if err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(strings.NewReader(body)), Options: options,
	}); err != nil {
		t.Errorf("the reply: %v", err)
	}
	if reply.Header().Get("Content-Type") != "text/event-stream" {
		return
	}
	for _, data := range eventData(body) {
		var event any
		notJSON := json.Unmarshal([]byte(data), &event)
		if err := errors.Join(notJSON, route.Spec.Components.Schemas["StreamResponse"].Value.VisitJSON(event)); err != nil {
			t.Errorf("the event %s: %v", data, err)
		}
	}
}
