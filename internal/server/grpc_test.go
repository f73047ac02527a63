package server

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

const grpcPrefix = "/lf.a2a.v1.A2AService/"

func framed(flag byte, message string) string {
	return string(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(message)))) + message
}

func newGRPCRequest(method, message string) *http.Request {
	return withGRPCBody(method, framed(0, message))
}

func compressedAs(encoding, method, compressed string) *http.Request {
	request := withGRPCBody(method, framed(1, compressed))
	request.Header.Set("Grpc-Encoding", encoding)
	return request
}

func gzipped(t testing.TB, message string) string {
	var compressed strings.Builder
	w := gzip.NewWriter(&compressed)
	testkit.Must(io.WriteString(w, message))(t)
	return testkit.Must(&compressed, w.Close())(t).String()
}

func withGRPCBody(method, body string) *http.Request {
	request := newRequest(http.MethodPost, grpcPrefix+method, body, key)
	request.ProtoMajor = 2
	request.Header.Set("Content-Type", "application/grpc")
	return request
}

// grpcTrailer is among the headers of a reply that has no message.
func grpcTrailer(reply *httptest.ResponseRecorder, name string) string {
	return cmp.Or(reply.Header().Get(http.TrailerPrefix+name), reply.Header().Get(name))
}

func grpcCode(t testing.TB, reply *httptest.ResponseRecorder) codes.Code {
	return codes.Code(testkit.Must(strconv.Atoi(grpcTrailer(reply, "Grpc-Status")))(t))
}

func marshal(t testing.TB, message proto.Message) string {
	return string(testkit.Must(proto.Marshal(message))(t))
}

func protoSend(text string) *a2apb.SendMessageRequest {
	part := &a2apb.Part{Content: &a2apb.Part_Text{Text: text}}
	return &a2apb.SendMessageRequest{Message: &a2apb.Message{MessageId: "m", Role: a2apb.Role_ROLE_USER, Parts: []*a2apb.Part{part}}}
}

// lastOutcome is a Monitor.
type lastOutcome string

func (*lastOutcome) RequestStarted(ctx context.Context, _ http.Header) context.Context { return ctx }
func (*lastOutcome) StreamsChanged(string, int)                                        {}
func (o *lastOutcome) RequestEnded(_ context.Context, _, _, outcome string, _ task.Caller, _ time.Duration) {
	*o = lastOutcome(outcome)
}

func TestGRPCFailuresAreAnsweredAndReportedAsWhatTheyAre(t *testing.T) {
	s := everything(t)
	var outcome lastOutcome
	s.options.Monitor = &outcome
	within := func(timeout, prompt string) *http.Request {
		request := newGRPCRequest("SendMessage", marshal(t, protoSend(prompt)))
		request.Header.Set("Grpc-Timeout", timeout)
		return request
	}
	hello := marshal(t, protoSend("hello"))
	tooLarge := strings.Repeat("a", s.Settings.Limits.BodyBytes+1)
	for name, test := range map[string]struct {
		request *http.Request
		code    codes.Code
		outcome lastOutcome
	}{
		"the caller's deadline":   {within("100m", endless), codes.DeadlineExceeded, "CALLER_GONE"},
		"the longest deadline":    {within("99999999H", "hello"), codes.OK, "OK"},
		"a deadline with no unit": {within("100", "hello"), codes.InvalidArgument, "INVALID_REQUEST"},
		"an unknown state":        {newGRPCRequest("ListTasks", marshal(t, &a2apb.ListTasksRequest{Status: 99})), codes.InvalidArgument, "INVALID_PARAMS"},
		"garbage":                 {newGRPCRequest("SendMessage", "\xff"), codes.Internal, "PARSE_ERROR"},
		"garbage for a stream":    {newGRPCRequest("SendStreamingMessage", "\xff"), codes.Internal, "PARSE_ERROR"},
		"no message":              {withGRPCBody("SendMessage", ""), codes.InvalidArgument, "PARSE_ERROR"},
		"two messages":            {withGRPCBody("SendMessage", framed(0, hello)+framed(0, hello)), codes.InvalidArgument, "PARSE_ERROR"},
		"gzip":                    {compressedAs("gzip", "SendMessage", gzipped(t, hello)), codes.OK, "OK"},
		"not gzip":                {compressedAs("gzip", "SendMessage", hello), codes.InvalidArgument, "PARSE_ERROR"},
		"half of a gzip":          {compressedAs("gzip", "SendMessage", gzipped(t, hello)[:20]), codes.InvalidArgument, "PARSE_ERROR"},
		"another compression":     {compressedAs("other", "SendMessage", hello), codes.Unimplemented, "PARSE_ERROR"},
		"too much in gzip":        {compressedAs("gzip", "SendMessage", gzipped(t, tooLarge)), codes.ResourceExhausted, "REQUEST_TOO_LARGE"},
		"too much":                {newGRPCRequest("SendMessage", tooLarge), codes.ResourceExhausted, "REQUEST_TOO_LARGE"},
		"too much for a stream":   {newGRPCRequest("SendStreamingMessage", tooLarge), codes.ResourceExhausted, "REQUEST_TOO_LARGE"},
	} {
		if code := grpcCode(t, record(s, test.request)); code != test.code || outcome != test.outcome {
			t.Errorf("%s gave %s and was reported as %s", name, code, outcome)
		}
	}
}

func sendWithMembers(t testing.TB, count int) string {
	send := protoSend("hello")
	send.Metadata = &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for i := range count {
		send.Metadata.Fields[strconv.Itoa(i)] = structpb.NewBoolValue(true)
	}
	return marshal(t, send)
}

func TestGRPCValuesAreCountedBeforeTheyAreDecoded(t *testing.T) {
	s := everything(t)
	limit := s.Settings.Limits.JSONValues
	if code := grpcCode(t, record(s, newGRPCRequest("SendMessage", sendWithMembers(t, limit-20)))); code != codes.OK {
		t.Errorf("a message within the limit gave %s", code)
	}
	tooMany := sendWithMembers(t, limit+1)
	for _, request := range []*http.Request{newGRPCRequest("SendMessage", tooMany), compressedAs("gzip", "SendMessage", gzipped(t, tooMany))} {
		reply := record(s, request)
		if why, _ := url.PathUnescape(reply.Header().Get("Grpc-Message")); why != "the message holds more than 100000 values" {
			t.Errorf("a message past the limit gave %s: %s", grpcCode(t, reply), why)
		}
	}
}

func TestGRPCRequestsAreWeighedByWhatTheyGrowInto(t *testing.T) {
	s := everything(t)
	var other gateway.Call
	other.Caller.Tenant = "acme"
	if err := s.Weigh(&other, s.Settings.Limits.PendingBytes+share.UncountedBytes); err != nil {
		t.Fatal(err)
	}
	for want, messages := range map[codes.Code][]string{
		codes.OK:                {sendWithMembers(t, 10)},
		codes.ResourceExhausted: {sendWithMembers(t, 3000), marshal(t, protoSend(strings.Repeat("a", 100_000)))},
	} {
		for _, message := range messages {
			if code := grpcCode(t, record(s, compressedAs("gzip", "SendMessage", gzipped(t, message)))); code != want {
				t.Errorf("a message of %d bytes gave %s", len(message), code)
			}
		}
	}
}

// stalledReader takes nothing until it is let go.
type stalledReader struct {
	*httptest.ResponseRecorder
	stalled func()
	letGo   chan struct{}
}

func (r stalledReader) Write(data []byte) (int, error) {
	r.stalled()
	<-r.letGo
	return r.ResponseRecorder.Write(data)
}

func TestAStalledGRPCReaderHoldsItsReplysMemory(t *testing.T) {
	s := everything(t)
	long := strings.Repeat("a", 100_000)
	get := marshal(t, &a2apb.GetTaskRequest{Id: newTask(t, s, long, "")})
	manyValues := newRequest(http.MethodPost, "/a2a/v1/message:send",
		`{"message":{"messageId":"m","role":1,"parts":[{"text":"`+endless+`"}],"metadata":{"a":[1`+strings.Repeat(",1", 2000)+`]}}}`, key)
	var running struct{ Task struct{ ID string } }
	testkit.Must(&running, json.Unmarshal(record(s, manyValues).Body.Bytes(), &running))(t)
	var other gateway.Call // leaves room for the running task and one get
	other.Caller.Tenant = "acme"
	if err := s.Weigh(&other, s.Settings.Limits.PendingBytes-270_000); err != nil {
		t.Fatal(err)
	}
	expect := func(method, message string, want codes.Code) {
		t.Helper()
		if got := grpcCode(t, record(s, newGRPCRequest(method, message))); got != want {
			t.Fatalf("%s gave %s, want %s", method, got, want)
		}
	}

	stalled, letGo, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		s.ServeHTTP(stalledReader{httptest.NewRecorder(), sync.OnceFunc(func() { close(stalled) }), letGo}, newGRPCRequest("GetTask", get))
		close(done)
	}()
	testkit.Receive(t, stalled)
	expect("GetTask", get, codes.ResourceExhausted)
	expect("GetTask", marshal(t, &a2apb.GetTaskRequest{Id: running.Task.ID}), codes.ResourceExhausted)
	expect("SubscribeToTask", marshal(t, &a2apb.SubscribeToTaskRequest{Id: running.Task.ID}), codes.ResourceExhausted)
	expect("SendMessage", marshal(t, protoSend("short")), codes.OK)
	close(letGo)
	testkit.Receive(t, done)
	expect("GetTask", get, codes.OK)
}
