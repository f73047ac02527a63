package clients

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/aura-gateway/aura/internal/testkit"
)

func goClient(transport a2a.TransportProtocol) connect {
	return func(t *testing.T, baseURL, token string) client {
		ctx := a2aclient.AttachSessionID(t.Context(), "session")
		card := testkit.Must(agentcard.DefaultResolver.Resolve(ctx, baseURL, agentcard.WithPath(cardPath)))(t)
		// The SDK sends the token only if the card asks for it properly.
		credentials := a2aclient.NewInMemoryCredentialsStore()
		for scheme := range card.SecuritySchemes {
			if token != "" {
				credentials.Set("session", scheme, a2aclient.AuthCredential(token))
			}
		}
		binding := a2aclient.WithJSONRPCTransport(nil)
		if transport == a2a.TransportProtocolHTTPJSON {
			binding = a2aclient.WithRESTTransport(nil)
		}
		sdk := testkit.Must(a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), binding,
			a2aclient.WithCallInterceptors(&a2aclient.AuthInterceptor{Service: credentials})))(t)

		return func(r request) events {
			switch r.Op {
			case opGet:
				return only[a2a.Event](sdk.GetTask(ctx, &a2a.GetTaskRequest{ID: r.Task}))
			case opCancel:
				return only[a2a.Event](sdk.CancelTask(ctx, &a2a.CancelTaskRequest{ID: r.Task}))
			case opSubscribe:
				return sdk.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: r.Task})
			case opStream:
				return sdk.SendStreamingMessage(ctx, sendRequest(r))
			default:
				return only[a2a.Event](sdk.SendMessage(ctx, sendRequest(r)))
			}
		}
	}
}

func sendRequest(r request) *a2a.SendMessageRequest {
	part := a2a.NewTextPart(r.Text)
	if r.Data {
		part = a2a.NewDataPart(map[string]any{"text": r.Text})
	}
	return &a2a.SendMessageRequest{
		Message: a2a.NewMessage(a2a.MessageRoleUser, part),
		Config:  &a2a.SendMessageConfig{ReturnImmediately: r.Op == opStart},
	}
}
