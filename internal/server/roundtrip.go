package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

// roundTrip is one request and its reply.
type roundTrip struct {
	*gin.Context
	server  *Server
	ctx     context.Context
	binding binding
	dialect wire.Dialect
	method  string
	call    gateway.Call
	// rpcID is a JSON-RPC request's id, byte for byte.
	rpcID []byte
	body  *bytes.Buffer
	// bodyRoom is how much more of the body may be read.
	bodyRoom int
	// notRPC says that the body of a JSON-RPC route was something else altogether.
	notRPC bool
	// wantsStream says that the request is for a method that streams.
	wantsStream bool
	// streaming says that the reply has begun as an event stream.
	streaming bool
	// answered says that another handler has sent the reply, error and all.
	answered bool
	// writeBy is the write deadline now in force.
	writeBy time.Time
}

func (s *Server) serve(c *gin.Context, route *Route) {
	began := time.Now()
	x := &roundTrip{Context: c, server: s, ctx: c.Request.Context(), binding: route.binding, method: route.name}
	x.call.RepliesInJSON = x.binding != bindingGRPC
	if x.binding == bindingLegacy {
		x.dialect = wire.V03
	}
	if s.options.Monitor != nil {
		x.ctx = s.options.Monitor.RequestStarted(x.ctx, c.Request.Header)
	}
	err := x.handle(route)
	x.releaseBody()
	x.call.Release()
	if err != nil && !x.answered && !errors.Is(err, errGone) && x.ctx.Err() == nil {
		x.fail(err)
	}
	if x.streaming {
		s.countStream(x.binding, -1)
	}
	s.report(x.ctx, x.binding, x.method, &x.call, began, err)
	runtime.Gosched() // so that net/http sends concurrent replies back to back, on code that is cached
}

func (x *roundTrip) handle(route *Route) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	if err := x.server.guard(x.Request); err != nil {
		return err
	}
	action := route.action()
	if !route.Public || action == tenancy.Operate {
		if err := x.identify(action); err != nil {
			return err
		}
	}
	if action == tenancy.Operate {
		return x.operate(route)
	}
	return route.handle(x)
}

func (x *roundTrip) identify(action tenancy.Action) error {
	if err := x.server.identify(x.ctx, x.Request, action, &x.call); err != nil || action != tenancy.Use {
		return err
	}
	if id, inPath := x.Params.Get("agent"); inPath {
		x.call.Agent, x.call.AgentInPath = id, true
		if _, err := x.server.Pick(&x.call); err != nil {
			return wire.Errorf(wire.ErrNoRoute, "%s", err.Error())
		}
	}
	x.call.AnswerOnce = x.followsSpec()
	x.call.AnyTenant = x.server.Settings.Session.Enabled // kagent 1.0 names its Agent there
	return x.call.CheckTenant(x.Param("tenant"))
}

// followsSpec tells the specification's routes from Aura's, whose clients expect an immediate reply and both copies of an answer.
func (x *roundTrip) followsSpec() bool {
	return x.call.AgentInPath || x.binding == bindingGRPC || x.server.Settings.StrictSpec
}

func (s *Server) countStream(b binding, by int) {
	if s.options.Monitor != nil {
		s.options.Monitor.StreamsChanged(string(b), by)
	}
}

// report logs each refusal, and tells the monitor of every request.
func (s *Server) report(ctx context.Context, b binding, method string, call *gateway.Call, began time.Time, err error) {
	outcome, level, message := "OK", slog.LevelInfo, "request"
	var details []any
	if err != nil {
		fault, shown := wire.Classify(err)
		outcome = fault.Reason
		switch {
		case errors.Is(err, errGone), errors.Is(err, context.Canceled):
			outcome = "CALLER_GONE"
		case fault == wire.Internal:
			level, message, details = slog.LevelError, "request failed", []any{"error", err}
		default:
			message, details = "refused", []any{"agent", fmt.Sprintf("%.256s", call.Agent), "why", shown}
			if errors.Is(err, errTooManyLogins) {
				outcome = "UNAUTHENTICATED" // RATE_LIMITED would tell the operator that a tenant is short of capacity
			}
			if call.Tenant == nil && call.Actor.Operators() == nil && !s.Settings.Verbose {
				details = s.anonymousLog.ration(details)
			}
		}
	}
	if details != nil || s.Settings.Verbose {
		s.Logger.Log(ctx, level, message, slices.Concat(who(call, err), []any{
			"binding", b, "method", method, "outcome", outcome, "ms", time.Since(began).Milliseconds(),
		}, details)...)
	}
	if s.options.Monitor != nil {
		s.options.Monitor.RequestEnded(ctx, string(b), method, outcome, call.Actor.Caller, time.Since(began))
	}
}
