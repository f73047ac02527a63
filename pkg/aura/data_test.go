package aura_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestDataOfAnyShapeCrossesEveryBinding(t *testing.T) {
	type point struct {
		X int `json:"x"`
	}
	sent := []any{[]any{"a", 1.0}, "text", 2.5, true, map[string]any{"value": "kept"}}
	want := slices.Concat(sent, []any{[]any{"b"}, map[string]any{"x": 3.0}})
	onGateways(t, func(e execution) {
		e.begin()
		parts := append(append([]*a2a.Part{}, e.Message.Parts...), a2a.NewDataPart([]string{"b"}), a2a.NewDataPart(point{3}))
		e.yield(a2a.NewArtifactEvent(e, parts...), nil)
		e.end(a2a.TaskStateCompleted, "done")
	}, func(t *testing.T, c a2atest.Client, _ *executor) {
		if c.Binding == a2atest.GRPC {
			for _, artifact := range echoedOverGRPC(t, c.URL, sent) {
				var got []any
				for _, part := range artifact.GetParts() {
					got = append(got, part.GetData().AsInterface())
				}
				storetest.Equal(t, got, want)
			}
			return
		}
		message := a2a.NewMessage(a2a.MessageRoleUser)
		for _, value := range sent {
			message.Parts = append(message.Parts, a2a.NewDataPart(value))
		}
		answered := c.Send(t, message)
		for _, task := range []*a2a.Task{answered, c.Get(t, answered.ID)} {
			var got []any
			for _, part := range task.Artifacts[0].Parts {
				got = append(got, part.Data())
			}
			storetest.Equal(t, got, want)
		}
	})
}

// echoedOverGRPC returns the artifact as a send, a get, a list and a stream give it. It uses the
// generated client, since the SDK's own can neither send nor read data that is not an object.
func echoedOverGRPC(t *testing.T, url string, values []any) []*a2apb.Artifact {
	connection := testkit.Must(grpc.NewClient("passthrough:///"+strings.TrimPrefix(url, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials())))(t)
	defer connection.Close()
	client := a2apb.NewA2AServiceClient(connection)
	request := &a2apb.SendMessageRequest{Message: &a2apb.Message{MessageId: "m", Role: a2apb.Role_ROLE_USER}}
	for _, value := range values {
		request.Message.Parts = append(request.Message.Parts, &a2apb.Part{Content: &a2apb.Part_Data{Data: testkit.Must(structpb.NewValue(value))(t)}})
	}
	sent := testkit.Must(client.SendMessage(t.Context(), request))(t).GetTask()
	got := testkit.Must(client.GetTask(t.Context(), &a2apb.GetTaskRequest{Id: sent.GetId()}))(t)
	listed := testkit.Must(client.ListTasks(t.Context(), &a2apb.ListTasksRequest{IncludeArtifacts: new(true)}))(t).GetTasks()[0]
	for events := testkit.Must(client.SendStreamingMessage(t.Context(), request))(t); ; {
		if streamed := testkit.Must(events.Recv())(t).GetArtifactUpdate().GetArtifact(); streamed != nil {
			return []*a2apb.Artifact{sent.GetArtifacts()[0], got.GetArtifacts()[0], listed.GetArtifacts()[0], streamed}
		}
	}
}
