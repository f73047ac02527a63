package turn

import (
	"runtime"
	"sync/atomic"
)

const maxIdleWorkers = 64

// workers lets a goroutine run another turn after its own. A new one would have to grow its stack
// again, which adds a tenth to a short turn's cost.
type workers struct {
	next chan *Turn
	idle atomic.Int32
}

// start runs the turn on an idle goroutine or a new one.
func (r *Runner) start(t *Turn) {
	select {
	case r.workers.next <- t:
	default:
		go func(t *Turn) {
			for ; t != nil; t = r.awaitWork() {
				runtime.Gosched() // so that concurrent turns run back to back, on code that is cached
				t.run()
			}
		}(t)
	}
}

func (r *Runner) awaitWork() *Turn {
	defer r.workers.idle.Add(-1)
	if r.workers.idle.Add(1) > maxIdleWorkers {
		return nil
	}
	select {
	case t := <-r.workers.next:
		return t
	case <-r.life.Done():
		return nil
	}
}
