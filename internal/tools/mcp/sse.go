package mcp

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
)

// connectSSE opens the HTTP transport of protocol 2024-11-05. One stream names the address to post to,
// then carries every reply, and the session lasts as long as it does.
func (s *session) connectSSE(o *origin) (transport, error) {
	response, err := o.openEvents(s.life, *s.header.Load(), "")
	if err != nil {
		return nil, err
	}
	var endpoint *url.URL
	d := newDuplex(s, func(ctx context.Context, r *request) error {
		accepted, err := o.post(ctx, endpoint, with(r.header, "Content-Type", mediaJSON), r.body, true)
		if err == nil {
			discard(accepted)
		}
		return err
	})

	named := make(chan struct{})
	go func() {
		defer response.Body.Close()
		stream := eventStream{limit: s.source.pool.maxFrameBytes, room: d.room}
		err := stream.read(response.Body, func(name string, data *frame) bool {
			if endpoint != nil && isMessage(name) {
				d.receive(data)
			} else if endpoint == nil && name == "endpoint" {
				var err error
				endpoint, err = o.url.Parse(string(bytes.TrimSpace(data.data)))
				if err != nil {
					s.end(fmt.Errorf("%w: its endpoint is not an address", errUnreadable))
					return false
				}
				close(named)
			}
			return true
		})
		s.end(fmt.Errorf("its stream ended: %w", err))
	}()
	select {
	case <-named:
		return d, nil
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	}
}
