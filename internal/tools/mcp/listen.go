package mcp

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// listenPatience is how long the optional stream of notifications gets to open. A proxy that buffers
	// replies never lets it.
	listenPatience = 3 * time.Second
	// healthyStream is how long a stream must last for its end to count as routine.
	healthyStream = 10 * time.Second
)

// notified takes a notification from the server.
func (s *session) notified(method string) {
	switch method {
	case "notifications/tools/list_changed":
		s.changes.Add(1)
	case "notifications/subscriptions/acknowledged":
		s.markListening()
	}
}

// listen asks to hear of changes to the tools, where that takes asking. It returns once the server has
// agreed or refused, since a change between an earlier listing and then would be missed. Without the
// stream, changes are seen when the listing expires.
func (s *session) listen() {
	offers := s.client.InitializeResult().Capabilities
	t, overHTTP := s.conn.transport.(*streamable)
	switch {
	case s.conn.sessionless() && offers != nil && offers.Tools != nil && offers.Tools.ListChanged:
		go s.subscribe()
	case !s.conn.sessionless() && overHTTP:
		go s.followStream(t)
	default:
		return
	}
	select {
	case <-s.listening:
	case <-s.life.Done():
	case <-time.After(listenPatience):
	}
}

func (s *session) subscribe() {
	defer s.markListening()
	params, _ := json.Marshal(&sdk.SubscriptionsListenParams{ // it holds only strings and flags
		Meta: s.conn.meta(context.Background()), Notifications: &sdk.NotificationSubscriptions{ToolsListChanged: true},
	})
	_ = s.conn.call(s.life, s.conn.newRequest(*s.header.Load(), methodListen, params), func([]byte) error { return nil })
	s.changes.Add(1) // the server may be gone, and news of its tools is now missed
}

// followStream reads the stream that belongs to no request. A server or proxy may end it at any time.
func (s *session) followStream(t *streamable) {
	defer s.markListening()
	stream := eventStream{limit: t.maxFrameBytes, room: func(int) error { return errUnasked }}
	for brief := 0; brief < reopenings; brief++ {
		r := &request{version: s.conn.version, header: *s.header.Load()}
		response, err := t.reopen(s.life, r, &stream)
		if err != nil {
			return
		}
		s.markListening()
		opened := time.Now()
		_ = stream.read(response.Body, func(name string, data *frame) bool {
			if isMessage(name) {
				for _, m := range data.messages() {
					t.receive(s.life, r, &m)
				}
			}
			return true
		})
		_ = response.Body.Close()
		s.changes.Add(1) // the server may be gone, and news of its tools is now missed
		if time.Since(opened) > healthyStream {
			brief = 0
		}
		if !stream.pause(s.life) {
			return
		}
	}
}
