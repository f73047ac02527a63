package server

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

func (x *exchange) usage() error {
	used, quota, err := x.server.Usage(x.ctx, &x.call)
	if err != nil {
		return err
	}
	against := func(used, limit int64) gin.H {
		if limit == 0 {
			return gin.H{"used": used}
		}
		return gin.H{"used": used, "limit": limit}
	}
	x.JSON(http.StatusOK, gin.H{
		"tenant":               x.call.Caller.Tenant,
		"requests_per_minute":  against(used.Turns, quota.PerMinute),
		"max_concurrent_tasks": against(used.Running, quota.Concurrent),
		"tokens_per_day":       against(used.Tokens, quota.TokensPerDay),
	})
	return nil
}
