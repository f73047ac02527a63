package server

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

const mePath = "/v1/me"

// me tells any valid credential whom it stands for, and what a client needs to know before its first send.
func (x *roundTrip) me() error {
	actor := &x.call.Actor
	reply := gin.H{
		"tenant": actor.Tenant, "user": actor.User,
		"groups": append([]string{}, actor.Groups...), "operators": append([]string{}, actor.Operators()...),
		"keep_alive_secs": x.server.Settings.KeepAlive.Seconds(),
	}
	if x.call.Tenant != nil {
		if chosen, err := x.server.Pick(&x.call); err == nil {
			reply["default_agent"] = chosen.Info().ID
		}
	}
	x.JSON(http.StatusOK, reply)
	return nil
}
