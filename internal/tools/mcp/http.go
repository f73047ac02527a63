package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/outbound/sendonce"
)

var errOtherOrigin = errors.New("the server's message endpoint is on another origin")

// sessionTransport carries one session's HTTP requests.
type sessionTransport struct {
	session *session
	origin  *url.URL
	next    http.RoundTripper
	// legacy says that the transport is sse.
	legacy bool
	// listened counts the attempts to open the stream of notifications.
	listened atomic.Int64
}

func (s *session) httpClient() (*http.Client, error) {
	origin, err := url.Parse(s.source.cfg.URL)
	if err != nil {
		return nil, errors.New("the url is malformed")
	}
	client := *s.source.pool.options.Client
	client.Transport = &sessionTransport{
		session: s, origin: origin, next: cmp.Or(client.Transport, http.DefaultTransport),
		legacy: s.source.cfg.Transport == config.TransportSSE,
	}
	return &client, nil
}

func (t *sessionTransport) RoundTrip(original *http.Request) (*http.Response, error) {
	// A server on the sse transport names the URL to post to, and our credentials would go there.
	if original.URL.Scheme != t.origin.Scheme || !strings.EqualFold(original.URL.Host, t.origin.Host) {
		return nil, errOtherOrigin
	}
	s := t.session
	ctx, cancel := context.WithCancel(original.Context())
	unlink := context.AfterFunc(s.life, cancel)
	finish := func() { unlink(); cancel() }

	request := original.Clone(ctx)
	e, inExchange := ctx.Value(exchangeKey{}).(*exchange)
	if !inExchange {
		e = &exchange{header: *s.header.Load()}
	}
	for name, values := range e.header {
		if _, setByProtocol := request.Header[name]; !setByProtocol {
			request.Header[name] = values
		}
	}

	listens := t.listens(request, inExchange)
	first := !e.sent.Swap(true) && request.Method == http.MethodPost // the rest resume or cancel it
	response, err := t.send(request, listens, cancel)
	if err != nil {
		finish()
		return nil, err
	}
	if first && response.StatusCode == http.StatusBadRequest && request.Header.Get("Mcp-Method") != "" {
		e.badRequest.Store(true)
	}
	if first && (t.legacy || request.Header.Get("Mcp-Session-Id") != "") && t.disowns(request, response) {
		e.disowned.Store(true)
	}

	streams := isStream(response)
	if !streams { // the SDK bounds each event of a stream, and nothing else
		response.Body = http.MaxBytesReader(nil, response.Body, int64(s.source.pool.options.MaxReplyBytes))
	}
	if response.StatusCode == http.StatusAccepted { // the SDK leaves it unread, which costs the connection
		_, _ = io.Copy(io.Discard, response.Body)
	}
	response.Body = &watchedBody{ReadCloser: response.Body, closed: func() {
		finish()
		if listens && streams { // the server may be gone, and news of its tools is now missed
			s.changes.Add(1)
		}
	}}
	return response, nil
}

func (t *sessionTransport) send(request *http.Request, listens bool, cancel func()) (*http.Response, error) {
	if listens {
		return t.listen(request, cancel)
	}
	return sendonce.Do(t.next.RoundTrip, request)
}

func isStream(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
}

// disowns reports whether a reply says that the server does not know the request's session.
func (t *sessionTransport) disowns(request *http.Request, response *http.Response) bool {
	if response.StatusCode != http.StatusBadRequest {
		return response.StatusCode == http.StatusNotFound
	}
	// The specification says 404, but the reference server says 400. That has other meanings too, so
	// it counts only if a ping gets it as well. The SDK cannot send one, as a 400 ends its session.
	const body = `{"jsonrpc":"2.0","id":"probe","method":"ping"}`
	ping, err := http.NewRequestWithContext(request.Context(), http.MethodPost, request.URL.String(), strings.NewReader(body))
	if err != nil {
		return false
	}
	ping.Header = request.Header
	pong, err := t.next.RoundTrip(ping)
	if err != nil {
		return false
	}
	defer pong.Body.Close()
	return pong.StatusCode == http.StatusBadRequest
}

type watchedBody struct {
	io.ReadCloser
	closed func()
}

func (b *watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
