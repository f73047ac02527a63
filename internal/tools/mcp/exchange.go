package mcp

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/config"
)

// exchange is one request and its reply. It rides in the context down to the HTTP transport,
// which takes the headers from it and notes how far the request got.
type exchange struct {
	header http.Header
	sent   atomic.Bool
	// disowned says that the server refused the request because it does not know the session.
	disowned atomic.Bool
	// badRequest says that a server of the protocol that mirrors requests in headers replied with 400.
	badRequest atomic.Bool
	// mismatched says that the reply was the error for headers that do not match a call's arguments.
	mismatched atomic.Bool
}

type exchangeKey struct{}

// do runs one SDK request within the timeout. The SDK tells the server if it is given up.
func (s *session) do(ctx context.Context, e *exchange, timeout time.Duration, request func(context.Context) error) error {
	if err := s.life.Err(); err != nil {
		return err
	}
	if s.source.cfg.Transport == config.TransportStdio {
		e.sent.Store(true)
	}
	ctx, cancelTimeout := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancelTimeout()

	// The SDK reads the end of a reply's stream after it has returned the reply. Canceling that
	// read would cost the connection, so the request's context outlives a success.
	lasting, cancel := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), exchangeKey{}, e))
	returned := make(chan struct{})
	defer close(returned)
	stop := context.AfterFunc(ctx, func() {
		cancel()
		select {
		case <-returned:
		case <-time.After(5 * grace):
			s.abort() // a write to a child that has stopped reading heeds no context
		}
	})
	err := request(lasting)
	if stop() {
		time.AfterFunc(grace, cancel)
	} else if err != nil {
		return context.Cause(ctx)
	}
	return err
}

// neverRan reports whether an exchange failed before the server could act on it. Only then may a
// call be sent again. Headers that do not match come of a stale list of tools, as a tool's schema
// says which arguments they repeat.
func (e *exchange) neverRan() bool {
	return !e.sent.Load() || e.disowned.Load() || e.mismatched.Load() && e.badRequest.Load()
}

// hideMismatch keeps the SDK from sending a call again by itself. It would on that error's code alone,
// which a tool that has run can also return.
func hideMismatch(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if refusal, refused := errors.AsType[*jsonrpc.Error](err); refused && refusal.Code == sdk.CodeHeaderMismatch && method == "tools/call" {
			ctx.Value(exchangeKey{}).(*exchange).mismatched.Store(true)
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: refusal.Message}
		}
		return result, err
	}
}
