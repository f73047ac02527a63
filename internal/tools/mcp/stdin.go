package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// lineWriter writes a child's input. Tenants take turns at it, a line each.
type lineWriter struct {
	session *session
	stdin   io.Writer
	writing chan struct{}
	// queues has a channel for each tenant, which lets one of its lines wait for writing.
	queues sync.Map
}

func newLineWriter(s *session, stdin io.Writer) *lineWriter {
	return &lineWriter{session: s, stdin: stdin, writing: make(chan struct{}, 1)}
}

func (w *lineWriter) write(ctx context.Context, r *request) error {
	if err := w.awaitTurn(ctx, r.tenant); err != nil {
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

func (w *lineWriter) awaitTurn(ctx context.Context, tenant string) error {
	found, _ := w.queues.LoadOrStore(tenant, make(chan struct{}, 1))
	queue := found.(chan struct{})
	if err := enter(ctx, queue); err != nil {
		return err
	}
	defer func() { <-queue }()
	return enter(ctx, w.writing)
}

// enter takes a place in a channel that serves as a lock.
func enter(ctx context.Context, lock chan<- struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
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
