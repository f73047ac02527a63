package server

import (
	"crypto/rand"
	"net/url"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// operate runs an operator's route between two lines of the audit log. The second names the owner that the
// handler last acted for.
func (x *roundTrip) operate(route *Route) (err error) {
	actor, log := &x.call.Actor, x.server.Audit
	request, undecodable := url.PathUnescape(x.Request.URL.RequestURI())
	if undecodable != nil {
		request = x.Request.URL.RequestURI()
	}
	line := audit.Line{
		Event: audit.OperatorStart, Call: rand.Text(), Task: x.Param("id"), Request: route.Method + " " + request,
		Operator: &audit.Person{Tenant: actor.Tenant, User: actor.User, Roles: actor.Operators()},
	}
	if log.Write(line) != nil {
		return wire.Errorf(wire.ErrUnavailable, "the audit log cannot be written, so the request did nothing")
	}
	x.call.Caller, x.call.Tenant = task.Caller{}, nil // an operator who is also a user owns nothing here
	line.Event, line.Outcome = audit.OperatorEnd, audit.Failed
	defer func() {
		line.Tenant, line.User = x.call.Caller.Tenant, x.call.Caller.User
		_ = log.Write(line) // the action is done, and the log reports its own failure
	}()
	err = route.handle(x)
	if err != nil {
		_, line.Reason = wire.Classify(err)
	} else {
		line.Outcome = audit.Succeeded
	}
	return err
}
