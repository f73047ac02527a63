package server

import (
	"context"
	"iter"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/wire"
)

// grpcHandler is the gateway as the SDK's a2asrv.RequestHandler.
type grpcHandler struct{ server *Server }

func answer[T any](ctx context.Context, ask func(*gateway.Call) (T, error)) (T, error) {
	call := grpcCallIn(ctx)
	result, err := ask(&call.Call)
	return result, call.fail(err)
}

func (h grpcHandler) events(ctx context.Context, open func(*gateway.Call) (*gateway.Stream, error)) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		stream, err := answer(ctx, open)
		if err != nil {
			yield(nil, err)
			return
		}
		defer stream.Close()
		h.server.countStream(bindingGRPC, 1)
		defer h.server.countStream(bindingGRPC, -1)
		for {
			events, last, err := stream.Next(ctx, nil)
			if err != nil {
				yield(nil, grpcCallIn(ctx).fail(err))
				return
			}
			for _, event := range events {
				if !yield(event.Event, nil) {
					return
				}
			}
			if last {
				return
			}
		}
	}
}

// completeSend restores data parts, which the SDK's conversion empties unless they are objects, and
// applies the depth limit that JSON bodies have.
func (h grpcHandler) completeSend(ctx context.Context, request *a2a.SendMessageRequest) error {
	for i, part := range grpcCallIn(ctx).request.(*a2apb.SendMessageRequest).GetMessage().GetParts() {
		if data := part.GetData(); data != nil {
			request.Message.Parts[i].Content = a2a.Data{Value: data.AsInterface()}
		}
	}
	w := wire.GetWriter(wire.V1)
	defer w.Release()
	w.SendRequest(request)
	return wire.CheckDepth(w.Buf, h.server.Settings.Limits.JSONDepth)
}

func (h grpcHandler) SendMessage(ctx context.Context, request *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	return answer(ctx, func(call *gateway.Call) (a2a.SendMessageResult, error) {
		if err := h.completeSend(ctx, request); err != nil {
			return nil, err
		}
		return h.server.Send(ctx, call, request, true)
	})
}

func (h grpcHandler) SendStreamingMessage(ctx context.Context, request *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	return h.events(ctx, func(call *gateway.Call) (*gateway.Stream, error) {
		if err := h.completeSend(ctx, request); err != nil {
			return nil, err
		}
		return h.server.SendStream(ctx, call, request)
	})
}

func (h grpcHandler) SubscribeToTask(ctx context.Context, request *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	return h.events(ctx, func(call *gateway.Call) (*gateway.Stream, error) {
		return h.server.Subscribe(ctx, call, request.Tenant, request.ID)
	})
}

func (h grpcHandler) GetTask(ctx context.Context, request *a2a.GetTaskRequest) (*a2a.Task, error) {
	return answer(ctx, func(call *gateway.Call) (*a2a.Task, error) { return h.server.Get(ctx, call, request) })
}

func (h grpcHandler) ListTasks(ctx context.Context, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	return answer(ctx, func(call *gateway.Call) (*a2a.ListTasksResponse, error) { return h.server.List(ctx, call, request) })
}

func (h grpcHandler) CancelTask(ctx context.Context, request *a2a.CancelTaskRequest) (*a2a.Task, error) {
	return answer(ctx, func(call *gateway.Call) (*a2a.Task, error) {
		return h.server.Cancel(ctx, call, request.Tenant, request.ID)
	})
}

func (h grpcHandler) CreateTaskPushConfig(ctx context.Context, config *a2a.PushConfig) (*a2a.PushConfig, error) {
	return answer(ctx, func(call *gateway.Call) (*a2a.PushConfig, error) { return h.server.CreatePushConfig(ctx, call, config) })
}

func (h grpcHandler) GetTaskPushConfig(ctx context.Context, request *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return answer(ctx, func(call *gateway.Call) (*a2a.PushConfig, error) { return h.server.GetPushConfig(ctx, call, request) })
}

func (h grpcHandler) ListTaskPushConfigs(ctx context.Context, request *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return answer(ctx, func(call *gateway.Call) (*a2a.ListTaskPushConfigResponse, error) {
		configs, err := h.server.ListPushConfigs(ctx, call, &a2a.GetTaskPushConfigRequest{Tenant: request.Tenant, TaskID: request.TaskID})
		return &a2a.ListTaskPushConfigResponse{Configs: configs}, err
	})
}

func (h grpcHandler) DeleteTaskPushConfig(ctx context.Context, request *a2a.DeleteTaskPushConfigRequest) error {
	call := grpcCallIn(ctx)
	return call.fail(h.server.DeletePushConfig(ctx, &call.Call, (*a2a.GetTaskPushConfigRequest)(request)))
}

func (h grpcHandler) GetExtendedAgentCard(ctx context.Context, request *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return answer(ctx, func(call *gateway.Call) (*a2a.AgentCard, error) {
		spec, err := h.server.extendedCard(call, request.Tenant)
		if err != nil {
			return nil, err
		}
		return h.server.options.Cards.Card(spec), nil
	})
}
