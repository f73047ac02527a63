package turn

import (
	"context"
	"sync"
	"time"
)

// clock holds the contexts in which a turn's agent works, and the timer that ends them.
type clock struct {
	// working ends at the turn timeout. settling ends with the turn, which may be the settle time later.
	working, settling         context.Context
	stopWorking, stopSettling context.CancelCauseFunc

	// mu guards the timer, and frozen, which says that the turn is over and needs none.
	mu     sync.Mutex
	timer  *time.Timer
	frozen bool
}

func (c *clock) init(base context.Context) {
	c.working, c.stopWorking = context.WithCancelCause(base)
	c.settling, c.stopSettling = context.WithCancelCause(base)
}

// setTimer replaces the timer, and reports false if the clock is frozen.
func (c *clock) setTimer(after time.Duration, fire func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.frozen {
		return false
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	c.timer = time.AfterFunc(after, fire)
	return true
}

// freeze stops the timer for good.
func (c *clock) freeze() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen = true
	if c.timer != nil {
		c.timer.Stop()
	}
}

// stop ends both contexts.
func (c *clock) stop(cause error) {
	c.stopWorking(cause)
	c.stopSettling(cause)
}
