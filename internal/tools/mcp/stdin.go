package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// lineWriter writes a child's input. Tenants take turns at it, a line each.
type lineWriter struct {
	session *session
	stdin   io.Writer
	writing chan struct{}
	queues  tenantQueues
}

func newLineWriter(s *session, stdin io.Writer) *lineWriter {
	return &lineWriter{session: s, stdin: stdin, writing: make(chan struct{}, 1)}
}

func (w *lineWriter) write(ctx context.Context, r *request) error {
	if err := w.queues.atFront(ctx, r.tenant, func() error { return enter(ctx, w.writing) }); err != nil {
		return errors.Join(errNotSent, err)
	}
	// Half a line cannot be taken back, so the write goes on when its call is given up.
	written := make(chan error, 1)
	go func() {
		defer func() { <-w.writing }()
		written <- w.writeLine(r.body)
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// writeLine ends a child that does not read. Many read nothing while they work on a call, which may be
// another tenant's, so they get as long as a call may take.
func (w *lineWriter) writeLine(body []byte) error {
	s := w.session
	defer time.AfterFunc(s.source.cfg.Timeout+grace, func() { s.end(errChildDeaf) }).Stop()
	n, err := w.stdin.Write(append(body, '\n'))
	if err == nil {
		return nil
	}
	s.end(errChildEnded)
	if n < len(body) {
		return fmt.Errorf("%w: %w", errSessionGone, errChildEnded)
	}
	return errBroken
}
