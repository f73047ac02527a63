package mcp

import (
	"context"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// listenPatience is how long the optional notification stream gets to open. The SDK waits for it
	// without limit, and a proxy that buffers replies never lets it open.
	listenPatience = 3 * time.Second
	// reopenings is how often in a row the SDK opens a stream again that has brought nothing.
	reopenings = 5

	methodListen       = "subscriptions/listen"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
)

// watchSubscription returns a wait for the server to accept or refuse the subscription to its tools. The
// SDK makes that in the background, and a change between it and an earlier listing would be missed.
func watchSubscription(client *sdk.Client) (wait func(context.Context, *sdk.InitializeResult)) {
	answered := make(chan struct{})
	note := sync.OnceFunc(func() { close(answered) })
	noteAfter := func(wanted string) sdk.Middleware {
		return func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
				if method == wanted {
					defer note()
				}
				return next(ctx, method, request)
			}
		}
	}
	client.AddSendingMiddleware(noteAfter(methodListen))
	client.AddReceivingMiddleware(noteAfter(methodAcknowledged))
	return func(ctx context.Context, server *sdk.InitializeResult) {
		if offers := server.Capabilities; server.ProtocolVersion <= lastWithHandshake || offers == nil || offers.Tools == nil || !offers.Tools.ListChanged {
			return
		}
		select {
		case <-answered:
		case <-ctx.Done():
		case <-time.After(listenPatience):
		}
	}
}

// listens reports whether a request opens the stream of notifications. A GET may instead resume a reply.
func (t *sessionTransport) listens(request *http.Request, inExchange bool) bool {
	if request.Method != http.MethodGet {
		return request.Header.Get("Mcp-Method") == methodListen
	}
	return !t.legacy && !inExchange && (request.Header.Get("Last-Event-ID") == "" || t.listened.Load() > 0)
}

// listen opens the stream of notifications. A server or proxy may end it at any time, but the SDK
// ends the whole session, with its calls, when it runs out of reopenings or one is refused. Such an
// attempt is left waiting instead, and changes are then seen when the listing expires.
func (t *sessionTransport) listen(request *http.Request, cancel func()) (*http.Response, error) {
	earlier := t.listened.Add(1) - 1
	if earlier < reopenings {
		response := t.openStream(request, cancel)
		if earlier == 0 || isStream(response) {
			return response, nil
		}
		_ = response.Body.Close()
	}
	<-t.session.life.Done()
	return nil, t.session.life.Err()
}

func (t *sessionTransport) openStream(request *http.Request, cancel func()) *http.Response {
	defer time.AfterFunc(listenPatience, cancel).Stop()
	response, err := t.next.RoundTrip(request)
	if err == nil {
		if isStream(response) || response.StatusCode >= http.StatusMultipleChoices {
			return response
		}
		_ = response.Body.Close() // the SDK would end the session on a success that is no stream
	}
	// A 405 is how a server says that it has no such stream.
	return &http.Response{StatusCode: http.StatusMethodNotAllowed, Header: http.Header{}, Body: http.NoBody, Request: request}
}
