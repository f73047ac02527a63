package server

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"github.com/a2aproject/a2a-go/v2/a2apb/v1/pbconv"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/kagent"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// grpcService implements the SDK's generated service with its converters. The SDK's own adapter is not
// used because those converters empty or refuse a data part that is not an object, and pass over a
// negative historyLength, and it leaves no place to put that right.
type grpcService struct {
	a2apb.UnimplementedA2AServiceServer
	*roundTrip
}

type eventStream = grpc.ServerStreamingServer[a2apb.StreamResponse]

func optionalInt(value *int32) *int {
	if value == nil {
		return nil
	}
	return new(int(*value))
}

func writeEvent[E a2a.Event](w *wire.Writer, event E) { w.Event(event, false) }

func (s grpcService) sendRequest(in *a2apb.SendMessageRequest) (*a2a.SendMessageRequest, error) {
	request, err := wire.FromProto(in, pbconv.FromProtoSendMessageRequest, (*wire.Reader).SendRequest)
	if err != nil {
		return nil, wire.Invalidf("%v", err)
	}
	if s.server.Settings.Session.Enabled && request.Message != nil {
		kagent.AddDecisions(request.Message)
	}
	if request.Config != nil {
		request.Config.HistoryLength = optionalInt(in.GetConfiguration().HistoryLength)
	}
	return request, nil
}

func (s grpcService) SendMessage(ctx context.Context, in *a2apb.SendMessageRequest) (*a2apb.SendMessageResponse, error) {
	request, err := s.sendRequest(in)
	if err != nil {
		return nil, err
	}
	sent, err := s.server.Send(ctx, &s.call, request, true)
	if err != nil {
		return nil, err
	}
	return wire.ToProto(a2a.SendMessageResult(sent), pbconv.ToProtoSendMessageResponse, writeEvent)
}

func (s grpcService) SendStreamingMessage(in *a2apb.SendMessageRequest, out eventStream) error {
	request, err := s.sendRequest(in)
	if err != nil {
		return err
	}
	stream, err := s.server.SendStream(out.Context(), &s.call, request)
	if err != nil {
		return err
	}
	return s.relay(stream, out)
}

func (s grpcService) SubscribeToTask(in *a2apb.SubscribeToTaskRequest, out eventStream) error {
	stream, err := s.server.Subscribe(out.Context(), &s.call, in.GetTenant(), a2a.TaskID(in.GetId()))
	if err != nil {
		return err
	}
	return s.relay(stream, out)
}

func (s grpcService) relay(stream *gateway.Stream, out eventStream) error {
	defer stream.Close()
	s.server.countStream(bindingGRPC, 1)
	defer s.server.countStream(bindingGRPC, -1)
	for largest := 0; ; {
		events, last, err := stream.Next(out.Context(), s.server.Settings.KeepAlive)
		for _, event := range events {
			// Unlike JSON, a message cannot be sent in pieces, so each reader holds a copy of its largest.
			if weight := task.Weight(event.Event); weight > largest && !stream.OwnTurn {
				if err := s.server.Weigh(&s.call, weight-largest); err != nil {
					return err
				}
				largest = weight
			}
			frame, err := wire.ToProto(event.Event, pbconv.ToProtoStreamResponse, writeEvent)
			if err != nil {
				return err
			}
			if err := out.Send(frame); err != nil {
				return err
			}
		}
		if last || err != nil {
			return err
		}
		if len(events) > 0 {
			s.flush()
		}
	}
}

func protoTask(found *a2a.Task, err error) (*a2apb.Task, error) {
	if err != nil {
		return nil, err
	}
	return wire.ToProto(found, pbconv.ToProtoTask, (*wire.Writer).Task)
}

func (s grpcService) GetTask(ctx context.Context, in *a2apb.GetTaskRequest) (*a2apb.Task, error) {
	found, err := s.server.Get(ctx, &s.call, &a2a.GetTaskRequest{
		Tenant: in.GetTenant(), ID: a2a.TaskID(in.GetId()), HistoryLength: optionalInt(in.HistoryLength),
	})
	return protoTask(found, err)
}

func (s grpcService) CancelTask(ctx context.Context, in *a2apb.CancelTaskRequest) (*a2apb.Task, error) {
	canceled, err := s.server.Cancel(ctx, &s.call, in.GetTenant(), a2a.TaskID(in.GetId()))
	return protoTask(canceled, err)
}

func (s grpcService) ListTasks(ctx context.Context, in *a2apb.ListTasksRequest) (*a2apb.ListTasksResponse, error) {
	request, err := pbconv.FromProtoListTasksRequest(in)
	if err != nil {
		return nil, wire.Invalidf("%v", err)
	}
	if in.GetStatus() != 0 && request.Status == a2a.TaskStateUnspecified { // the converter drops the filter
		return nil, wire.Invalidf("status is not a known state")
	}
	// A pageSize of 0 is taken as none, unlike in JSON, because the Go SDK's client always sets it.
	request.HistoryLength = optionalInt(in.HistoryLength)
	page, err := s.server.List(ctx, &s.call, request)
	if err != nil {
		return nil, err
	}
	return wire.ToProto(page, pbconv.ToProtoListTasksResponse, (*wire.Writer).TaskList)
}

func protoPushConfig(config *a2a.PushConfig, err error) (*a2apb.TaskPushNotificationConfig, error) {
	if err != nil {
		return nil, err
	}
	return pbconv.ToProtoTaskPushConfig(config)
}

func pushRequest(tenant, taskID, id string) *a2a.GetTaskPushConfigRequest {
	return &a2a.GetTaskPushConfigRequest{Tenant: tenant, TaskID: a2a.TaskID(taskID), ID: id}
}

func (s grpcService) CreateTaskPushNotificationConfig(ctx context.Context, in *a2apb.TaskPushNotificationConfig) (*a2apb.TaskPushNotificationConfig, error) {
	config, err := pbconv.FromProtoTaskPushConfig(in)
	if err != nil {
		return nil, wire.Invalidf("%v", err)
	}
	return protoPushConfig(s.server.CreatePushConfig(ctx, &s.call, config))
}

func (s grpcService) GetTaskPushNotificationConfig(ctx context.Context, in *a2apb.GetTaskPushNotificationConfigRequest) (*a2apb.TaskPushNotificationConfig, error) {
	return protoPushConfig(s.server.GetPushConfig(ctx, &s.call, pushRequest(in.GetTenant(), in.GetTaskId(), in.GetId())))
}

func (s grpcService) ListTaskPushNotificationConfigs(ctx context.Context, in *a2apb.ListTaskPushNotificationConfigsRequest) (*a2apb.ListTaskPushNotificationConfigsResponse, error) {
	configs, err := s.server.ListPushConfigs(ctx, &s.call, pushRequest(in.GetTenant(), in.GetTaskId(), ""))
	if err != nil {
		return nil, err
	}
	return pbconv.ToProtoListTaskPushConfigResponse(&a2a.ListTaskPushConfigResponse{Configs: configs})
}

func (s grpcService) DeleteTaskPushNotificationConfig(ctx context.Context, in *a2apb.DeleteTaskPushNotificationConfigRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.server.DeletePushConfig(ctx, &s.call, pushRequest(in.GetTenant(), in.GetTaskId(), in.GetId()))
}

func (s grpcService) GetExtendedAgentCard(_ context.Context, in *a2apb.GetExtendedAgentCardRequest) (*a2apb.AgentCard, error) {
	spec, err := s.server.extendedCard(&s.call, in.GetTenant())
	if err != nil {
		return nil, err
	}
	return pbconv.ToProtoAgentCard(s.server.options.Cards.Card(spec))
}
