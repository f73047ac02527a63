package mcp

import (
	"context"
	"fmt"
	"sync"
)

// duplex is a transport on which all of the server's messages share one stream: stdio or sse.
type duplex struct {
	session *session
	write   func(ctx context.Context, r *request) error
	// answering bounds the answers to the server's own requests that are being written.
	answering chan struct{}

	mu      sync.Mutex
	pending map[string]chan message
}

func newDuplex(s *session, write func(context.Context, *request) error) *duplex {
	return &duplex{session: s, write: write, answering: make(chan struct{}, 16), pending: map[string]chan message{}}
}

func (d *duplex) send(ctx context.Context, r *request) error {
	if d.session.life.Err() != nil {
		return fmt.Errorf("%w: %v", errSessionGone, context.Cause(d.session.life)) //nolint:errorlint // the cause is not this request's
	}
	return d.write(ctx, r)
}

func (d *duplex) call(ctx context.Context, r *request, read func([]byte) error) error {
	replies := make(chan message, 1)
	d.mu.Lock()
	d.pending[r.id] = replies
	d.mu.Unlock()
	defer d.forget(r.id)

	if err := d.send(ctx, r); err != nil {
		return err
	}
	select {
	case reply := <-replies:
		return reply.deliver(read)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-d.session.life.Done():
	}
	select {
	case reply := <-replies: // the server's last words
		return reply.deliver(read)
	default:
		return errBroken
	}
}

// forget returns where the request's reply was awaited, or nil if it was not.
func (d *duplex) forget(id string) chan message {
	d.mu.Lock()
	defer d.mu.Unlock()
	replies := d.pending[id]
	delete(d.pending, id)
	return replies
}

// receive hands out a frame's messages, and never waits: a server may not read until it has written.
func (d *duplex) receive(f *frame) {
	for _, m := range f.messages() {
		if replies := d.forget(m.repliesTo()); replies != nil {
			f.data = nil // the call now owns the memory
			replies <- m
		} else if answer := m.answer(); answer != nil {
			d.sendAnswer(answer)
		} else {
			d.session.notified(m.method)
		}
	}
}

func (d *duplex) sendAnswer(body []byte) {
	select {
	case d.answering <- struct{}{}:
	default:
		return
	}
	go func() {
		defer func() { <-d.answering }()
		_ = d.send(d.session.life, &request{header: *d.session.header.Load(), body: body}) // the server can ask again
	}()
}
