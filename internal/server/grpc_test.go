package server

import (
	"context"
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

const grpcPrefix = "/lf.a2a.v1.A2AService/"

func newGRPCRequest(method, message string) *http.Request {
	frame := binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))
	request := newRequest(http.MethodPost, grpcPrefix+method, string(frame)+message, key)
	request.ProtoMajor = 2
	request.Header.Set("Content-Type", "application/grpc")
	return request
}

func grpcCode(t testing.TB, reply *httptest.ResponseRecorder) codes.Code {
	return codes.Code(testkit.Must(strconv.Atoi(reply.Header().Get("Grpc-Status")))(t))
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
	impatient := newGRPCRequest("SendMessage", marshal(t, protoSend(endless)))
	impatient.Header.Set("Grpc-Timeout", "100m")
	tooLarge := strings.Repeat("a", s.Settings.Limits.BodyBytes+1)
	for name, test := range map[string]struct {
		request *http.Request
		code    codes.Code
		outcome lastOutcome
	}{
		"the caller's deadline": {impatient, codes.DeadlineExceeded, "CALLER_GONE"},
		"an unknown state":      {newGRPCRequest("ListTasks", marshal(t, &a2apb.ListTasksRequest{Status: 99})), codes.InvalidArgument, "INVALID_PARAMS"},
		"garbage":               {newGRPCRequest("SendMessage", "\xff"), codes.Internal, "PARSE_ERROR"},
		"garbage for a stream":  {newGRPCRequest("SendStreamingMessage", "\xff"), codes.Internal, "PARSE_ERROR"},
		"too much":              {newGRPCRequest("SendMessage", tooLarge), codes.ResourceExhausted, "REQUEST_TOO_LARGE"},
		"too much for a stream": {newGRPCRequest("SendStreamingMessage", tooLarge), codes.ResourceExhausted, "REQUEST_TOO_LARGE"},
	} {
		if code := grpcCode(t, record(s, test.request)); code != test.code || outcome != test.outcome {
			t.Errorf("%s gave %s and was reported as %s", name, code, outcome)
		}
	}
}

func TestGRPCValuesAreCountedBeforeTheyAreDecoded(t *testing.T) {
	s := everything(t)
	withMembers := func(count int) *http.Request {
		send := protoSend("hello")
		send.Metadata = &structpb.Struct{Fields: map[string]*structpb.Value{}}
		for i := range count {
			send.Metadata.Fields[strconv.Itoa(i)] = structpb.NewBoolValue(true)
		}
		return newGRPCRequest("SendMessage", marshal(t, send))
	}
	limit := s.Settings.Limits.JSONValues
	if code := grpcCode(t, record(s, withMembers(limit-20))); code != codes.OK {
		t.Errorf("a message within the limit gave %s", code)
	}
	reply := record(s, withMembers(limit+1))
	if why := reply.Header().Get("Grpc-Message"); !strings.Contains(why, "the message holds more than 100000 values") {
		t.Errorf("a message past the limit gave %s: %s", grpcCode(t, reply), why)
	}
}
