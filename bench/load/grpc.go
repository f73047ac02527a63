package load

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

type grpcClient struct {
	*grpc.ClientConn
	service a2apb.A2AServiceClient
	reply   Reply
}

var plaintext = grpc.WithTransportCredentials(insecure.NewCredentials())

func dialGRPC(address string) (Client, error) {
	conn, err := grpc.NewClient(address, plaintext)
	if err != nil {
		return nil, err
	}
	return &grpcClient{ClientConn: conn, service: a2apb.NewA2AServiceClient(conn)}, nil
}

// AskAndIgnore makes a Get or a Subscribe that many times on a new connection, and reads no reply.
func AskAndIgnore(address string, call Call, times int) (io.Closer, error) {
	conn, err := grpc.NewClient(address, plaintext, grpc.WithStaticStreamWindowSize(64<<10))
	if err != nil {
		return nil, err
	}
	method, request := a2apb.A2AService_GetTask_FullMethodName, any(&a2apb.GetTaskRequest{Id: call.Task})
	if call.Op == Subscribe {
		method, request = a2apb.A2AService_SubscribeToTask_FullMethodName, &a2apb.SubscribeToTaskRequest{Id: call.Task}
	}
	for range times {
		stream, err := conn.NewStream(context.Background(), &grpc.StreamDesc{ServerStreams: true}, method)
		if err == nil {
			err = stream.SendMsg(request)
		}
		if err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

func (c *grpcClient) Do(call Call) (*Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	c.reply.reset()
	c.reply.once = true
	return &c.reply, c.do(ctx, call)
}

func (c *grpcClient) do(ctx context.Context, call Call) error {
	var (
		task   *a2apb.Task
		events grpc.ServerStreamingClient[a2apb.StreamResponse]
		err    error
	)
	switch call.Op {
	case Send, Start:
		var sent *a2apb.SendMessageResponse
		sent, err = c.service.SendMessage(ctx, sendRequest(call))
		task = sent.GetTask()
	case Get:
		task, err = c.service.GetTask(ctx, &a2apb.GetTaskRequest{Id: call.Task})
	case Cancel:
		task, err = c.service.CancelTask(ctx, &a2apb.CancelTaskRequest{Id: call.Task})
	case Stream:
		events, err = c.service.SendStreamingMessage(ctx, sendRequest(call))
	case Subscribe:
		events, err = c.service.SubscribeToTask(ctx, &a2apb.SubscribeToTaskRequest{Id: call.Task})
	case List:
		return c.list(ctx)
	}
	if err != nil {
		return err
	}
	if events != nil {
		return c.readEvents(events, call.OnEvent)
	}
	c.addTask(task)
	return nil
}

func sendRequest(call Call) *a2apb.SendMessageRequest {
	parts := []*a2apb.Part{{Content: &a2apb.Part_Text{Text: call.Prompt.Text}}}
	if call.TextFile != "" {
		file, _ := base64.StdEncoding.DecodeString(call.TextFile) // a workload made it
		parts = append(parts, &a2apb.Part{Filename: "app.log", MediaType: "text/plain", Content: &a2apb.Part_Raw{Raw: file}})
	}
	return &a2apb.SendMessageRequest{
		Message: &a2apb.Message{
			MessageId: string(appendMessageID(nil)),
			ContextId: call.Context,
			Role:      a2apb.Role_ROLE_USER,
			Parts:     parts,
			TaskId:    call.Task,
		},
		Configuration: &a2apb.SendMessageConfiguration{ReturnImmediately: call.Op == Start},
	}
}

func (c *grpcClient) list(ctx context.Context) error {
	page, err := c.service.ListTasks(ctx, &a2apb.ListTasksRequest{PageSize: new(int32(PageSize))})
	c.reply.Total = int(page.GetTotalSize())
	for _, task := range page.GetTasks() {
		if task.GetStatus().GetState() == a2apb.TaskState_TASK_STATE_COMPLETED {
			c.reply.Completed++
		}
	}
	return err
}

func (c *grpcClient) readEvents(events grpc.ServerStreamingClient[a2apb.StreamResponse], onEvent func(*Reply)) error {
	for {
		event, err := events.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch event := event.GetPayload().(type) {
		case *a2apb.StreamResponse_Task:
			c.addTask(event.Task)
		case *a2apb.StreamResponse_ArtifactUpdate:
			c.addArtifact(event.ArtifactUpdate.GetArtifact())
		case *a2apb.StreamResponse_StatusUpdate:
			c.setStatus(event.StatusUpdate.GetStatus())
		}
		c.reply.Events++
		if onEvent != nil {
			onEvent(&c.reply)
		}
	}
}

func (c *grpcClient) addTask(task *a2apb.Task) {
	c.reply.Task = task.GetId()
	c.setStatus(task.GetStatus())
	for _, artifact := range task.GetArtifacts() {
		c.addArtifact(artifact)
	}
}

func (c *grpcClient) setStatus(status *a2apb.TaskStatus) {
	c.reply.State = a2a.TaskState(status.GetState().String())
}

func (c *grpcClient) addArtifact(artifact *a2apb.Artifact) {
	for _, part := range artifact.GetParts() {
		c.reply.text = append(c.reply.text, part.GetText()...)
		if data := part.GetData(); data != nil {
			encoded, _ := json.Marshal(data.AsInterface()) // it came from JSON
			c.reply.text = append(c.reply.text, encoded...)
		}
	}
	c.reply.addArtifact(a2a.ArtifactID(artifact.GetArtifactId()))
}
