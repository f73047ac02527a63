package agent

import "context"

// OnLeaving calls stop, in a goroutine of its own, if the turn should move to another replica before ctx ends.
func OnLeaving(ctx context.Context, turn Turn, stop func()) {
	leaving := turn.Leaving()
	go func() {
		select {
		case <-leaving:
			stop()
		case <-ctx.Done():
		}
	}()
}
