package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

const defaultApprovalPage, maxApprovalPage = 100, 500

// approvalRoutes are open to every caller. The gateway shows each only what they may decide.
func approvalRoutes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/v1/approvals", binding: bindingPlain, name: "approvals", handle: (*roundTrip).approvals},
		{Method: http.MethodPost, Path: "/v1/approvals/{id}", binding: bindingPlain, name: "decide", handle: (*roundTrip).decide},
	}
}

func (x *roundTrip) approvals() error {
	limit, err := strconv.Atoi(x.DefaultQuery("limit", strconv.Itoa(defaultApprovalPage)))
	if err != nil || limit < 1 || limit > maxApprovalPage {
		return wire.Invalidf("limit must be a whole number from 1 to %d", maxApprovalPage)
	}
	page, next, err := x.server.Approvals(x.ctx, &x.call, x.Query("after"), limit)
	if err != nil {
		return err
	}
	listed := make([]gin.H, len(page))
	for i, pending := range page {
		listed[i] = gin.H{
			"id": pending.ID, "task_id": pending.Key.ID, "user": pending.User, "agent": pending.Agent, "tool": pending.Tool, "args": pending.Args,
			"asked_at": time.UnixMilli(pending.Asked).UTC(), "expires_at": time.UnixMilli(pending.Expires).UTC(),
		}
	}
	reply := gin.H{"approvals": listed}
	if next != "" {
		reply["next"] = next
	}
	x.JSON(http.StatusOK, reply)
	return nil
}

func (x *roundTrip) decide() error {
	body, err := x.readJSON(false)
	if err != nil {
		return err
	}
	ruling, err := task.ParseRuling(body)
	if err != nil {
		return wire.Invalidf("%v", err)
	}
	x.releaseBody()
	if err := x.server.Decide(x.ctx, &x.call, x.Param("id"), ruling); err != nil {
		return err
	}
	x.Status(http.StatusNoContent)
	x.Writer.WriteHeaderNow()
	return nil
}
