package logging

import (
	"io"
	"sync"
	"time"
)

const (
	batchDelay = 10 * time.Millisecond
	batchBytes = 32 << 10
)

// batchWriter gathers lines for a few milliseconds. Every turn logs one, and a system call for each
// would be a tenth of a short turn's cost. A kill -9 can lose the lines of that last moment.
type batchWriter struct {
	out     io.Writer
	mu      sync.Mutex
	pending []byte
}

func (b *batchWriter) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pending) == 0 {
		time.AfterFunc(batchDelay, b.flush)
	}
	b.pending = append(b.pending, line...)
	if len(b.pending) >= batchBytes {
		b.flushLocked()
	}
	return len(line), nil
}

func (b *batchWriter) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flushLocked()
}

func (b *batchWriter) flushLocked() {
	if len(b.pending) > 0 {
		_, _ = b.out.Write(b.pending) // there is nowhere to report that the log failed
		b.pending = b.pending[:0]
	}
}
