// Package clients drives the built server with the official clients, unmodified.
package clients

import (
	"iter"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// The operations of a request. Send waits for the answer, and start does not.
const (
	opSend      = "send"
	opStart     = "start"
	opStream    = "stream"
	opGet       = "get"
	opSubscribe = "subscribe"
	opCancel    = "cancel"
)

// request is a call in terms that every client can make.
type request struct {
	Op   string     `json:"op"`
	Task a2a.TaskID `json:"task"`
	Text string     `json:"text"`
	// Data sends a data part in place of the text.
	Data bool `json:"data"`
}

type events = iter.Seq2[a2a.Event, error]

// client makes one call at a time through an official client, and reports what that client made
// of the reply, translated to the types and errors of the current Go SDK.
type client func(request) events

// connect builds a client from the card under the base URL. The token may be empty.
type connect func(t *testing.T, baseURL, token string) client

const cardPath = "/.well-known/agent-card.json"

func only[E any](event E, err error) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) { yield(event, err) }
}
