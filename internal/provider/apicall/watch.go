package apicall

import (
	"context"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

// watch ends an attempt that goes silent. An event only notes the time; the one timer works out
// when it fires whether the silence has been long enough.
type watch struct {
	cancel  context.CancelCauseFunc
	options *Options
	started time.Time
	begun   bool
	// last is when the latest event came, as time since started.
	last atomic.Int64
	// unparsed counts the bytes read since then.
	unparsed atomic.Int64
	// broken is why the body ended early, if it did.
	broken atomic.Pointer[Fault]
	// reused says that the request went out on a connection from the pool.
	reused atomic.Bool

	mu    sync.Mutex
	timer *time.Timer
	// limit is the silence allowed at present. Zero allows any.
	limit time.Duration
}

func (w *watch) start(cancel context.CancelCauseFunc, options *Options) {
	w.cancel, w.options, w.started = cancel, options, time.Now()
	w.allow(options.FirstChunkTimeout)
}

// maxEventBytes leaves room for an event's envelope, and for escapes in its text.
func (w *watch) maxEventBytes() int { return 2*w.options.MaxReplyBytes + maxErrorBytes }

func (w *watch) gotConnection(info httptrace.GotConnInfo) { w.reused.Store(info.Reused) }

func (w *watch) heard() {
	w.unparsed.Store(0)
	if !w.begun {
		w.begun = true
		w.allow(w.options.InactivityTimeout)
	} else if w.options.InactivityTimeout > 0 {
		w.last.Store(int64(time.Since(w.started)))
	}
}

// allow sets the limit, counted from now.
func (w *watch) allow(limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = limit
	if limit == 0 {
		if w.timer != nil {
			w.timer.Stop()
		}
		return
	}
	w.last.Store(int64(time.Since(w.started)))
	if w.timer == nil {
		w.timer = time.AfterFunc(limit, w.check)
	} else {
		w.timer.Reset(limit)
	}
}

func (w *watch) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.limit == 0 {
		return
	}
	if silence := time.Since(w.started) - time.Duration(w.last.Load()); silence < w.limit {
		w.timer.Reset(w.limit - silence)
		return
	}
	w.cancel(Silent.Because("no event for " + w.limit.String()))
}

func (w *watch) stop() {
	w.allow(0)
	w.cancel(nil)
}
