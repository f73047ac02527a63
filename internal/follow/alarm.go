package follow

import (
	"context"
	"sync/atomic"
	"time"
)

// alarm wakes a stream through the channel that its feed uses, when its context ends or it has been
// quiet. Waiting on one channel is cheaper than a select on three, and a stream waits once for each word.
type alarm struct {
	rung   atomic.Bool
	timer  *time.Timer
	unhook func() bool
}

// sleep waits for a wake, and reports whether the alarm has rung. The first call sets it.
func (a *alarm) sleep(ctx context.Context, quiet time.Duration, wake chan struct{}) (rung bool) {
	if a.timer == nil {
		ring := func() {
			a.rung.Store(true)
			nudge(wake)
		}
		a.timer, a.unhook = time.AfterFunc(quiet, ring), context.AfterFunc(ctx, ring)
	}
	if !a.rung.Load() {
		<-wake
	}
	rung = a.rung.Swap(false)
	if rung {
		a.timer.Reset(quiet)
	}
	return rung
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.unhook()
	}
}
