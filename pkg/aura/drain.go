package aura

import (
	"context"
	"net/http"
	"time"

	"github.com/aura-gateway/aura/internal/server"
)

// lastWritesTime is kept back from the shutdown timeout, to store and show how the last turns ended.
const lastWritesTime = 2 * time.Second

// drain stops the server within the shutdown timeout. It goes on listening while it holds turns, since
// with the memory store nobody else can answer a poll for them.
func (s *Server) drain(handler *server.Server, front *http.Server) {
	timeout := s.settings.ShutdownTimeout
	reserve := min(lastWritesTime, timeout/4)
	within := func(limit time.Duration) (context.Context, context.CancelFunc) {
		return context.WithTimeout(context.Background(), limit)
	}
	working, stopWorking := within(timeout - reserve)
	defer stopWorking()
	storing, stopStoring := within(timeout - reserve/2)
	defer stopStoring()
	replying, stopReplying := within(timeout)
	defer stopReplying()

	handler.MarkUnready()
	s.logger.Info("draining", "turns", handler.Runner.Running(), "timeout", timeout)
	time.Sleep(min(s.settings.DrainDelay, timeout-reserve))
	handler.Runner.Drain(working)
	// Callers of turns that were handed over are relayed to for as long as there is time.
	relaying := front.Shutdown(working) != nil
	handler.Close(storing)
	if relaying && front.Shutdown(replying) != nil {
		_ = front.Close() // only listeners can fail to close, and they are closed already
	}
	if s.kagent != nil {
		s.kagent.Flush(replying)
	}
	s.logger.Info("stopped")
}
