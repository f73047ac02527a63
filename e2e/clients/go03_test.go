package clients

import (
	"errors"
	"iter"
	"testing"

	legacy "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2aclient"
	"github.com/a2aproject/a2a-go/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/aura-gateway/aura/internal/testkit"
)

var legacyErrors = map[error]error{
	legacy.ErrTaskNotFound:           a2a.ErrTaskNotFound,
	legacy.ErrTaskNotCancelable:      a2a.ErrTaskNotCancelable,
	legacy.ErrUnsupportedOperation:   a2a.ErrUnsupportedOperation,
	legacy.ErrUnsupportedContentType: a2a.ErrUnsupportedContentType,
}

func legacyGoClient(t *testing.T, baseURL, token string) client {
	ctx := a2aclient.WithSessionID(t.Context(), "session")
	card := testkit.Must(agentcard.DefaultResolver.Resolve(ctx, baseURL))(t)
	credentials := a2aclient.NewInMemoryCredentialsStore()
	for scheme := range card.SecuritySchemes {
		if token != "" {
			credentials.Set("session", scheme, a2aclient.AuthCredential(token))
		}
	}
	sdk := testkit.Must(a2aclient.NewFromCard(ctx, card, a2aclient.WithInterceptors(&a2aclient.AuthInterceptor{Service: credentials})))(t)

	call := func(r request) iter.Seq2[legacy.Event, error] {
		id, message := legacy.TaskID(r.Task), a2av0.FromV1SendMessageRequest(sendRequest(r))
		switch r.Op {
		case opGet:
			return only[legacy.Event](sdk.GetTask(ctx, &legacy.TaskQueryParams{ID: id}))
		case opCancel:
			return only[legacy.Event](sdk.CancelTask(ctx, &legacy.TaskIDParams{ID: id}))
		case opSubscribe:
			return sdk.ResubscribeToTask(ctx, &legacy.TaskIDParams{ID: id})
		case opStream:
			return sdk.SendStreamingMessage(ctx, message)
		default:
			return only[legacy.Event](sdk.SendMessage(ctx, message))
		}
	}
	return func(r request) events {
		return func(yield func(a2a.Event, error) bool) {
			for event, err := range call(r) {
				if !yield(fromLegacy(event, err)) {
					return
				}
			}
		}
	}
}

func fromLegacy(event legacy.Event, err error) (a2a.Event, error) {
	if err != nil {
		for old, current := range legacyErrors {
			if errors.Is(err, old) {
				return nil, current
			}
		}
		return nil, err
	}
	if update, ok := event.(*legacy.TaskStatusUpdateEvent); ok && update.Final != update.Status.State.Terminal() {
		return nil, errors.New("a status update's final flag disagrees with its state")
	}
	return a2av0.ToV1Event(event)
}
