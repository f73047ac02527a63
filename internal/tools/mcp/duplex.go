package mcp

import (
	"context"
	"fmt"
	"sync"

	"github.com/aura-gateway/aura/internal/intake"
)

// duplex is a transport on which all of the server's messages share one stream: stdio or sse.
type duplex struct {
	session *session
	write   func(ctx context.Context, r *request) error
	// answering bounds the answers to the server's own requests that are being written.
	answering chan struct{}

	// payer is the call that the frame being read is counted against. Only the reader uses it.
	payer *awaited

	mu      sync.Mutex
	pending map[string]*awaited
}

// awaited is a request whose reply has not come.
type awaited struct {
	*request
	replies chan message
}

func newDuplex(s *session, write func(context.Context, *request) error) *duplex {
	return &duplex{session: s, write: write, answering: make(chan struct{}, 16), pending: map[string]*awaited{}}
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
	d.pending[r.id] = &awaited{request: r, replies: replies}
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

// forget returns the request with this id, or nil if it is not awaited.
func (d *duplex) forget(id string) *awaited {
	d.mu.Lock()
	defer d.mu.Unlock()
	call := d.pending[id]
	delete(d.pending, id)
	return call
}

// receive hands out a frame's messages. It never waits for a write: a server may not read until it has written.
func (d *duplex) receive(f *frame) {
	for _, m := range f.messages() {
		if call := d.forget(m.repliesTo()); call != nil {
			if m.problem == nil && f.size > intake.SmallBytes {
				if err := d.handOver(call, f.size); err != nil {
					m = message{problem: err}
				}
			}
			f.data = nil // the call now owns the memory
			call.replies <- m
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
