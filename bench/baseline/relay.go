package main

import (
	"context"
	"iter"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// relay passes each message to a peer through the SDK's client, and the peer's events back.
func relay(url string, streaming bool, httpClient *http.Client) (a2asrv.AgentExecutorFunc, error) {
	endpoints := []*a2a.AgentInterface{a2a.NewAgentInterface(url, a2a.TransportProtocolJSONRPC)}
	peer, err := a2aclient.NewFromEndpoints(context.Background(), endpoints, a2aclient.WithJSONRPCTransport(httpClient))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, turn *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			request := &a2a.SendMessageRequest{Message: turn.Message}
			if !streaming {
				result, err := peer.SendMessage(ctx, request)
				yield(adopt(result, turn), err)
				return
			}
			// The SDK cancels ctx at the last event, which would close the peer's connection.
			for event, err := range peer.SendStreamingMessage(context.WithoutCancel(ctx), request) {
				if !yield(adopt(event, turn), err) {
					return
				}
			}
		}
	}, nil
}

// adopt gives a peer's event the ids of the local task.
func adopt(event a2a.Event, turn *a2asrv.ExecutorContext) a2a.Event {
	switch event := event.(type) {
	case *a2a.Task:
		event.ID, event.ContextID = turn.TaskID, turn.ContextID
	case *a2a.TaskArtifactUpdateEvent:
		event.TaskID, event.ContextID = turn.TaskID, turn.ContextID
	case *a2a.TaskStatusUpdateEvent:
		event.TaskID, event.ContextID = turn.TaskID, turn.ContextID
	}
	return event
}
