package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/wire"
)

// someTask stands for the id of a finished task. It is as long as one, so that protobuf's lengths hold.
const someTask = "00000000-0000-8000-8000-000000000000"

// entrance is a way into one decoder, with an input that gets all the way through it.
type entrance struct {
	// route is a method and a path, or the name of a gRPC method. A GET takes the input as its query.
	route, input string
	// refusal is what the input is answered with, if it cannot succeed.
	refusal string
}

func entrances(t testing.TB) []entrance {
	const (
		send = `{"message":{"messageId":"m","contextId":"c","role":"ROLE_USER","parts":[{"text":"a b","mediaType":"text/plain"}],` +
			`"metadata":{"n":[1e99,true,null]},"referenceTaskIds":["r"]},"configuration":{"historyLength":1,"returnImmediately":false},"tenant":"acme"}`
		legacySend = `{"message":{"kind":"message","messageId":"m","role":"user","parts":[{"kind":"text","text":"a"}]},"configuration":{"blocking":true}}`
		files      = `{"message":{"messageId":"m","role":1,"parts":[{"raw":"-_8="},{"url":"u"},{"data":[1]}]}}`
		legacyData = `{"message":{"messageId":"m","role":"user","parts":[{"kind":"file","file":{"bytes":"YQ==","name":"n"}},{"kind":"data","data":{}}]}}`
		followUp   = `{"message":{"messageId":"n","taskId":"` + someTask + `","role":1,"parts":[{"text":"a"}]}}`
		byID       = `{"id":"` + someTask + `","historyLength":"0"}`
		webhook    = `{"url":"https://hooks.invalid/","token":"t","authentication":{"scheme":"Bearer","schemes":["Basic"],"credentials":"c"}}`
		taskPath   = "/a2a/v1/tasks/" + someTask
		noWebhooks = "not one that this server may call"
	)
	call := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
	}
	rich, bareData := protoSend("a b"), protoSend("a")
	rich.Message.Metadata = testkit.Must(structpb.NewStruct(map[string]any{"n": []any{1.5, "a"}}))(t)
	rich.Configuration = &a2apb.SendMessageConfiguration{HistoryLength: new(int32(1))}
	bareData.Message.Parts[0].Content = &a2apb.Part_Data{Data: structpb.NewNumberValue(1)}
	return []entrance{
		{"POST /a2a/v1/message:send", send, ""},
		{"POST /a2a/v1/message:stream", strings.Replace(send, `"m"`, `"streamed"`, 1), ""},
		{"POST /a2a/v1/message:send", files, "text parts only"},
		{"GET /a2a/v1/tasks", "pageSize=2&status=completed&statusTimestampAfter=2020-01-01T00:00:00Z&includeArtifacts=true&contextId=c", ""},
		{"GET " + taskPath, "historyLength=1", ""},
		{"POST " + taskPath + "/pushNotificationConfigs", webhook, noWebhooks},
		{"POST /a2a/v1/rpc", call("SendStreamingMessage", send), ""},
		{"POST /a2a/v1/rpc", call("SendMessage", followUp), "has finished"},
		{"POST /a2a/v1/rpc", call("ListTasks", `{"pageSize":2,"pageToken":"MSAwMDAwMDAwMC0wMDAwLTgwMDAtODAwMC0wMDAwMDAwMDAwMDA","status":3}`), ""},
		{"POST /a2a/v1/rpc", call("DeleteTaskPushNotificationConfig", `{"taskId":"`+someTask+`","id":"a"}`), ""},
		{"POST /", call("message/stream", legacySend), ""},
		{"POST /", call("message/send", legacyData), "text parts only"},
		{"POST /", call("tasks/pushNotificationConfig/set", `{"taskId":"`+someTask+`","pushNotificationConfig":`+webhook+`}`), noWebhooks},
		{"POST /agents/demo", call("GetTask", byID), ""},
		{"POST /agents/demo", call("tasks/cancel", byID), "already finished"},
		{"POST /v1/chat/completions", `{"model":"demo","n":1,"metadata":{"chat_session_id":"s"},"messages":[{"role":"user","content":"a"}]}`, ""},
		{"POST /v1/chat/completions", `{"stream":true,"stream_options":{"include_usage":true},"messages":[{"role":"assistant","content":"a"},` +
			`{"role":"user","content":[{"type":"text","text":"b"}]}]}`, ""},
		{"SendMessage", marshal(t, rich), ""},
		{"SendStreamingMessage", marshal(t, bareData), "text parts only"},
		{"GetTask", marshal(t, &a2apb.GetTaskRequest{Id: someTask, HistoryLength: new(int32(1))}), ""},
		{"ListTasks", marshal(t, &a2apb.ListTasksRequest{PageSize: new(int32(2)), Status: 3, StatusTimestampAfter: &timestamppb.Timestamp{Seconds: 1}}), ""},
		{"CreateTaskPushNotificationConfig", marshal(t, &a2apb.TaskPushNotificationConfig{TaskId: someTask, Url: "https://hooks.invalid/"}), noWebhooks},
	}
}

// enter makes the request, checks that the reply is well formed, and returns the message of its error.
func enter(t testing.TB, s *Server, route, input string) (refusal string) {
	if strings.Contains(route+input, someTask) {
		id := newTask(t, s, "a", "")
		route, input = strings.ReplaceAll(route, someTask, id), strings.ReplaceAll(input, someTask, id)
	}
	method, path, overHTTP := strings.Cut(route, " ")
	if !overHTTP {
		return grpcRefusal(t, record(s, newGRPCRequest(route, input)))
	}
	request := newRequest(method, path, input, key)
	if method == http.MethodGet {
		request.URL.RawQuery = input
	}
	reply := record(s, request)
	documents := []string{reply.Body.String()}
	if reply.Header().Get("Content-Type") == "text/event-stream" {
		documents = eventData(reply.Body.String())
	}
	enveloped := path == "/" || path == "/a2a/v1/rpc" || path == "/agents/demo"
	for _, document := range documents {
		var body struct {
			JSONRPC    string
			ID, Result json.RawMessage
			Error      *struct {
				Code    any
				Message string
			}
		}
		wellFormed := json.Unmarshal([]byte(document), &body) == nil && reply.Code < http.StatusInternalServerError
		if body.Error != nil {
			refusal = body.Error.Message
			wellFormed = wellFormed && body.Error.Code != nil && refusal != "" && refusal != wire.Internal.Kind.Error()
		}
		if enveloped {
			wellFormed = wellFormed && body.JSONRPC == "2.0" && body.ID != nil && (body.Result == nil) != (body.Error == nil)
		} else {
			wellFormed = wellFormed && (reply.Code == http.StatusOK) == (body.Error == nil)
		}
		if !wellFormed {
			t.Fatalf("%s with %q gave %d %s", route, input, reply.Code, document)
		}
	}
	return refusal
}

func grpcRefusal(t testing.TB, reply *httptest.ResponseRecorder) string {
	code, message := grpcCode(t, reply), testkit.Must(url.PathUnescape(grpcTrailer(reply, "Grpc-Message")))(t)
	undecodable := strings.Contains(message, "not the method's request") // which gRPC itself calls Internal
	if code == codes.Internal && !undecodable || code == codes.Unknown || code == codes.Unavailable || (code == codes.OK) != (message == "") {
		t.Fatalf("got %s: %s", code, message)
	}
	return message
}

// Any input gets a result or a well-formed refusal, and what it leaves in the store can be read back.
func FuzzBindings(f *testing.F) {
	testkit.SkipMinimizing(f)
	s, all := everything(f), entrances(f) // no webhook is allowed, so no input can lead to a connection
	for i, e := range all {
		if refusal := enter(f, s, e.route, e.input); (refusal == "") != (e.refusal == "") || !strings.Contains(refusal, e.refusal) {
			f.Fatalf("%s with %q gave %q, want %q", e.route, e.input, refusal, e.refusal)
		}
		f.Add(uint8(i), e.input)
	}
	f.Add(uint8(0), `{"message":{"messageId":"m","role":1,"parts":[{"text":"a"}],"metadata":{"n":1e999}}}`)
	newest := marshal(f, &a2apb.ListTasksRequest{PageSize: new(int32(1)), IncludeArtifacts: new(true)})
	f.Fuzz(func(t *testing.T, choice uint8, input string) {
		if enter(t, s, all[int(choice)%len(all)].route, input) != "" {
			return
		}
		if refusal := enter(t, s, "ListTasks", newest); refusal != "" {
			t.Fatal(refusal)
		}
	})
}
