package server

import (
	"cmp"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/kagent"
	"github.com/aura-gateway/aura/internal/wire"
)

// operation is one A2A method, with its place in each binding.
type operation struct {
	// names are the JSON-RPC methods, by dialect. 0.3 lacks some.
	names         [2]string
	rest          []string
	push, streams bool
	run           func(x *roundTrip, params *wire.Reader) error
}

const pushPath = "/tasks/{id}/pushNotificationConfigs"

var operations = []*operation{
	{names: [2]string{"SendMessage", "message/send"}, run: sendMessage, rest: []string{"POST /message:send"}},
	{names: [2]string{"SendStreamingMessage", "message/stream"}, streams: true, run: streamMessage, rest: []string{"POST /message:stream"}},
	{names: [2]string{"GetTask", "tasks/get"}, run: getTask, rest: []string{"GET /tasks/{id}"}},
	{names: [2]string{"ListTasks"}, run: listTasks, rest: []string{"GET /tasks"}},
	{names: [2]string{"CancelTask", "tasks/cancel"}, run: cancelTask, rest: []string{"POST /tasks/{id}:cancel", "POST /tasks/{id}/cancel"}},
	{names: [2]string{"SubscribeToTask", "tasks/resubscribe"}, streams: true, run: subscribe, rest: []string{
		"GET /tasks/{id}:subscribe", "POST /tasks/{id}:subscribe", "GET /tasks/{id}/subscribe", "POST /tasks/{id}/subscribe",
	}},
	{names: [2]string{"GetExtendedAgentCard"}, run: extendedCard, rest: []string{"GET /extendedAgentCard"}},
	{names: [2]string{"CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"}, push: true, run: createPush, rest: []string{"POST " + pushPath}},
	{names: [2]string{"GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"}, push: true, run: getPush, rest: []string{"GET " + pushPath + "/{config}"}},
	{names: [2]string{"ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"}, push: true, run: listPush, rest: []string{"GET " + pushPath}},
	{names: [2]string{"DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"}, push: true, run: deletePush, rest: []string{"DELETE " + pushPath + "/{config}"}},
}

// decode reads a request's parameters, after which its body is no longer needed.
func decode[T any](x *roundTrip, params *wire.Reader, read func(*wire.Reader) T) (T, error) {
	defer x.releaseBody()
	request := read(params)
	return request, params.Err()
}

func sendMessage(x *roundTrip, params *wire.Reader) error {
	request, err := decode(x, params, (*wire.Reader).SendRequest)
	if err != nil {
		return err
	}
	waitByDefault := x.followsSpec() || x.server.Settings.KagentURL != "" // kagent's callers never poll
	sent, err := x.server.Send(x.ctx, &x.call, request, waitByDefault)
	if err != nil {
		return err
	}
	if x.forKagent() {
		sent = kagent.Task(sent)
	}
	return x.reply(func(w *wire.Writer) { w.Event(sent, false) })
}

func streamMessage(x *roundTrip, params *wire.Reader) error {
	request, err := decode(x, params, (*wire.Reader).SendRequest)
	if err != nil {
		return err
	}
	stream, err := x.server.SendStream(x.ctx, &x.call, request)
	if err != nil {
		return err
	}
	return x.stream(stream)
}

func subscribe(x *roundTrip, params *wire.Reader) error {
	request, err := decode(x, params, (*wire.Reader).TaskRequest)
	if err != nil {
		return err
	}
	stream, err := x.server.Subscribe(x.ctx, &x.call, request.Tenant, request.ID)
	if err != nil {
		return err
	}
	return x.stream(stream)
}

// unary is an operation that reads a request, calls the gateway and writes the result.
func unary[In, Out any](read func(*wire.Reader) In, call func(*roundTrip, In) (Out, error), write func(*wire.Writer, Out)) func(*roundTrip, *wire.Reader) error {
	return func(x *roundTrip, params *wire.Reader) error {
		request, err := decode(x, params, read)
		if err != nil {
			return err
		}
		result, err := call(x, request)
		if err != nil {
			return err
		}
		return x.reply(func(w *wire.Writer) { write(w, result) })
	}
}

var (
	getTask = unary((*wire.Reader).TaskRequest, func(x *roundTrip, request *a2a.GetTaskRequest) (*a2a.Task, error) {
		return x.server.Get(x.ctx, &x.call, request)
	}, (*wire.Writer).Task)

	cancelTask = unary((*wire.Reader).TaskRequest, func(x *roundTrip, request *a2a.GetTaskRequest) (*a2a.Task, error) {
		return x.server.Cancel(x.ctx, &x.call, request.Tenant, request.ID)
	}, (*wire.Writer).Task)

	listTasks = unary((*wire.Reader).ListRequest, func(x *roundTrip, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
		return x.server.List(x.ctx, &x.call, request)
	}, (*wire.Writer).TaskList)

	extendedCard = unary((*wire.Reader).TaskRequest, func(x *roundTrip, request *a2a.GetTaskRequest) ([]byte, error) {
		spec, err := x.server.extendedCard(&x.call, request.Tenant)
		if err != nil {
			return nil, err
		}
		document, _, err := x.server.options.Cards.Document(x.ctx, spec)
		return document, err
	}, func(w *wire.Writer, document []byte) { w.Raw(document) })

	createPush = unary((*wire.Reader).PushConfig, func(x *roundTrip, config *a2a.PushConfig) (*a2a.PushConfig, error) {
		config.TaskID = cmp.Or(a2a.TaskID(x.Param("id")), config.TaskID)
		return x.server.CreatePushConfig(x.ctx, &x.call, config)
	}, (*wire.Writer).PushConfig)

	getPush = unary((*wire.Reader).PushRequest, func(x *roundTrip, request *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
		return x.server.GetPushConfig(x.ctx, &x.call, request)
	}, (*wire.Writer).PushConfig)

	listPush = unary((*wire.Reader).PushRequest, func(x *roundTrip, request *a2a.GetTaskPushConfigRequest) ([]*a2a.PushConfig, error) {
		return x.server.ListPushConfigs(x.ctx, &x.call, request)
	}, (*wire.Writer).PushConfigList)

	deletePush = unary((*wire.Reader).PushRequest, func(x *roundTrip, request *a2a.GetTaskPushConfigRequest) (struct{}, error) {
		return struct{}{}, x.server.DeletePushConfig(x.ctx, &x.call, request)
	}, func(w *wire.Writer, _ struct{}) { w.Empty() })
)
