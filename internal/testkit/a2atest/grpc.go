package a2atest

import (
	"context"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/aura-gateway/aura/internal/testkit"
)

// dial connects the official client. The function that it returns hangs up.
func (c Client) dial(t testing.TB) (context.Context, a2aclient.Transport, a2aclient.ServiceParams, func()) {
	connection, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(c.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		panic(err) // only a malformed target or option fails here
	}
	params := a2aclient.ServiceParams{}
	for name, values := range c.Header {
		params[strings.ToLower(name)] = values
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*testkit.Patience)
	hangUp := func() {
		cancel()
		_ = connection.Close()
	}
	t.Cleanup(hangUp)
	return ctx, a2agrpc.NewGRPCTransport(connection), params, hangUp
}

func fromGRPC(err error) *Error {
	if err == nil {
		return nil
	}
	statuses := map[string]int{"UNAUTHENTICATED": http.StatusUnauthorized, "UNAUTHORIZED": http.StatusForbidden}
	reason := a2a.ErrorReason(err)
	return &Error{Code: codes[reason], Message: err.Error(), Status: statuses[reason]}
}

func overGRPC[In, Out any](t testing.TB, c Client, method func(a2aclient.Transport, context.Context, a2aclient.ServiceParams, In) (Out, error), request In) (Out, *Error) {
	ctx, transport, params, hangUp := c.dial(t)
	defer hangUp()
	result, err := method(transport, ctx, params, request)
	return result, fromGRPC(err)
}

func streamOverGRPC[In any](t testing.TB, c Client, method func(a2aclient.Transport, context.Context, a2aclient.ServiceParams, In) iter.Seq2[a2a.Event, error], request In) (*Stream, *Error) {
	ctx, transport, params, hangUp := c.dial(t)
	next, stop := iter.Pull2(method(transport, ctx, params, request))
	first, err, _ := next() // a refusal comes in place of the first event
	if err != nil {
		stop()
		return nil, fromGRPC(err)
	}
	read := func() (Frame, error) {
		event, err, more := first, error(nil), true
		first = nil
		if event == nil {
			event, err, more = next()
		}
		if !more {
			return Frame{}, io.EOF
		} else if err != nil {
			return Frame{}, fromGRPC(err)
		}
		return Frame{Event: event}, nil
	}
	return &Stream{Texts: map[a2a.ArtifactID]string{}, read: read, Close: hangUp}, nil
}
