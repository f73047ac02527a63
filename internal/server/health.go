package server

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
)

// pingTimeout stays under the one second that Kubernetes gives a probe by default.
const pingTimeout = 700 * time.Millisecond

// health is for liveness, so it is 200 whatever the store does, and whatever is wrong in the files.
func (x *roundTrip) health() error {
	began := time.Now()
	status, ping := "healthy", gin.H{"ok": true}
	if x.storeAnswers() {
		ping["latency_ms"] = time.Since(began).Milliseconds()
	} else { // the real error may name an internal address, and this route is public
		status, ping = "degraded", gin.H{"ok": false, "error": "the session store did not answer"}
	}
	reload := gin.H{"ok": true}
	if failed := x.server.failedReloads(); len(failed) > 0 { // only the log says why, since that names tenants and agents
		status, reload = "degraded", gin.H{"ok": false, "failed": failed}
	}
	x.JSON(http.StatusOK, gin.H{
		"status":        status,
		"timestamp":     began.UTC().Format(time.RFC3339),
		"aura_version":  x.server.options.Version,
		"a2a_server":    gin.H{"version": "1.0"},
		"session_store": gin.H{"backend": x.server.Store.Backend(), "ping": ping},
		"reload":        reload,
	})
	return nil
}

func (s *Server) failedReloads() []string {
	if s.options.FailedReloads == nil {
		return nil
	}
	return s.options.FailedReloads()
}

func (x *roundTrip) ready() error {
	switch {
	case x.server.unready.Load():
		x.JSON(http.StatusServiceUnavailable, gin.H{"status": "draining"})
	case !x.storeAnswers():
		x.JSON(http.StatusServiceUnavailable, gin.H{"status": "store_unavailable"})
	default:
		x.JSON(http.StatusOK, gin.H{"status": "ready"})
	}
	return nil
}

func (x *roundTrip) storeAnswers() bool {
	ctx, cancel := context.WithTimeout(x.ctx, pingTimeout)
	defer cancel()
	return x.server.Store.Ping(ctx) == nil
}
