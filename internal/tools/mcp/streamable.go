package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	headerSession = "Mcp-Session-Id"
	// longestSessionID leaves room for a signed token. The id is stored with every task that uses it.
	longestSessionID = 4096

	// reopenings is how often in a row a stream is opened again that has brought nothing.
	reopenings = 5
)

// streamable is the HTTP transport on which each request is a POST of its own.
type streamable struct {
	origin        *origin
	maxFrameBytes int
	notified      func(method string)
	// sessionID is empty for a server that keeps no state. It is set before any concurrent use.
	sessionID string
}

// headerOf adds what the protocol says in headers, which wins over the configured ones.
func (t *streamable) headerOf(r *request) http.Header {
	header := with(r.header, "Accept", mediaJSON+", "+mediaEvents)
	if r.body != nil {
		header["Content-Type"] = []string{mediaJSON}
	}
	if r.version != "" {
		header["Mcp-Protocol-Version"] = []string{r.version}
	}
	if r.version > lastWithHandshake && r.method != "" {
		header["Mcp-Method"] = []string{r.method}
	}
	if t.sessionID != "" {
		header[headerSession] = []string{t.sessionID}
	}
	return header
}

func (t *streamable) post(ctx context.Context, r *request) (*http.Response, error) {
	return t.origin.post(ctx, t.origin.url, t.headerOf(r), r.body, t.sessionID != "")
}

func (t *streamable) send(ctx context.Context, r *request) error {
	response, err := t.post(ctx, r)
	if err == nil {
		discard(response)
	}
	return err
}

func (t *streamable) call(ctx context.Context, r *request, read func([]byte) error) error {
	// A stream ends a moment after its reply. Cutting it off then would cost the connection, so the
	// request's context can outlive the call.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unlink := context.AfterFunc(ctx, cancel)
	defer unlink()

	response, err := t.post(lasting, r)
	if err != nil {
		cancel()
		return err
	}
	body := &responseBody{ReadCloser: response.Body}
	defer body.finish(cancel)

	if r.method == methodInitialize {
		if len(response.Header.Get(headerSession)) > longestSessionID {
			return fmt.Errorf("its session id is over %d bytes", longestSessionID)
		}
		t.sessionID = response.Header.Get(headerSession)
	}
	switch media := mediaType(response); media {
	case mediaJSON:
		return t.readJSON(ctx, body, r, read)
	case mediaEvents:
		return t.readEvents(lasting, body, r, read)
	default:
		return fmt.Errorf("%w: it is HTTP %d with the type %.64q", errUnreadable, response.StatusCode, media)
	}
}

// isReply also accepts an error with no id, which is how a server refuses what it could not parse.
func isReply(m *message, r *request) bool {
	return m.repliesTo() == r.id || m.id == nil && m.failure != nil
}

func (t *streamable) readJSON(ctx context.Context, body io.Reader, r *request, read func([]byte) error) error {
	data := borrowFrame(t.maxFrameBytes, r.room(ctx))
	defer data.release()
	if err := data.readAll(body); err != nil {
		return err
	}
	for _, m := range data.messages() {
		if isReply(&m, r) {
			return m.deliver(read)
		}
	}
	return fmt.Errorf("%w: it is not a JSON-RPC reply to the request", errUnreadable)
}

// readEvents reads up to the reply. A server may close a stream whose events have ids, and expect us back.
func (t *streamable) readEvents(ctx context.Context, body *responseBody, r *request, read func([]byte) error) (outcome error) {
	stream, replied := eventStream{limit: t.maxFrameBytes, room: r.room(ctx)}, false
	handle := func(name string, data *frame) bool {
		if !isMessage(name) {
			return true
		}
		for _, m := range data.messages() {
			if isReply(&m, r) {
				outcome, replied = m.deliver(read), true
				return false
			}
			t.receive(ctx, r, &m)
		}
		return true
	}
	for fruitless := 0; ; {
		before := stream.lastID
		err := stream.read(body, handle)
		switch {
		case replied:
			return outcome
		case errors.Is(err, errTooLarge):
			return err
		case stream.lastID != before:
			fruitless = 0
		}
		for reopened := false; !reopened; fruitless++ {
			if stream.lastID == "" || fruitless == reopenings || !stream.pause(ctx) {
				return errBroken
			}
			response, err := t.reopen(ctx, r, &stream)
			if refusal, ok := errors.AsType[*statusError](err); ok && refusal.status < http.StatusInternalServerError {
				return errBroken
			}
			reopened = err == nil
			if reopened {
				_ = body.Close()
				*body = responseBody{ReadCloser: response.Body}
			}
		}
	}
}

func (t *streamable) reopen(ctx context.Context, r *request, stream *eventStream) (*http.Response, error) {
	return t.origin.openEvents(ctx, t.headerOf(&request{version: r.version, header: r.header}), stream.lastID)
}

// receive takes a message that the server sent of its own accord, on the stream of the request r.
func (t *streamable) receive(ctx context.Context, r *request, m *message) {
	if answer := m.answer(); answer != nil {
		_ = t.send(ctx, &request{version: r.version, header: r.header, body: answer}) // the server can ask again
	} else {
		t.notified(m.method)
	}
}

// endSession lets the server free the session's state.
func (t *streamable) endSession(ctx context.Context, r *request) {
	if response, err := t.origin.do(ctx, http.MethodDelete, t.origin.url, t.headerOf(r), nil); err == nil {
		discard(response)
	}
}

// responseBody knows whether it has been read to its end.
type responseBody struct {
	io.ReadCloser
	ended bool
}

func (b *responseBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.ended = err != nil
	return n, err
}

// finish closes the body, after giving it a moment in the background if it has not ended.
func (b *responseBody) finish(cancel func()) {
	if b.ended {
		_ = b.Close()
		cancel()
		return
	}
	go func() {
		defer cancel()
		defer time.AfterFunc(grace, cancel).Stop()
		_, _ = io.CopyN(io.Discard, b, 4096)
		_ = b.Close()
	}()
}
