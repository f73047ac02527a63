package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/aura-gateway/aura/internal/store"
)

const (
	// scrubPages is how many pages are looked at between two chances for others to read and write.
	scrubPages = 256
	// After each pass the scrubber rests this many times as long as the pass took, since any caller can ask for one.
	scrubRest = 4
)

// Erase implements store.Oversight.
func (s *Store) Erase(ctx context.Context, scope store.Scope) (int, error) {
	erased, err := s.Store.Erase(ctx, scope)
	return erased, s.synced(ctx, err)
}

// Purge implements store.Oversight. bbolt only marks a page as free, and leaves a copy behind at each change, so
// all free pages are overwritten. That is done even if nothing was left to erase, as after a crash.
func (s *Store) Purge(ctx context.Context, scope store.Scope) error {
	err := s.synced(ctx, s.Store.Purge(ctx, scope))
	if err != nil {
		return err
	}
	select {
	case result := <-s.scrubber.next(s.engine):
		err = result.Err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%w: the file store cannot overwrite what was erased: %w", store.ErrUnavailable, err)
	}
	return nil
}

// scrubber lets the erasures that wait together share a pass over the file.
type scrubber struct {
	waiting singleflight.Group
	// mu is held during a pass, and guards restUntil.
	mu        sync.Mutex
	restUntil time.Time
}

// next reports on a pass that starts after the call.
func (s *scrubber) next(e *engine) <-chan singleflight.Result {
	return s.waiting.DoChan("", func() (any, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		time.Sleep(time.Until(s.restUntil))
		s.waiting.Forget("")
		began := time.Now()
		err := guarded(e.scrub)
		s.restUntil = time.Now().Add(scrubRest * time.Since(began))
		return nil, err
	})
}

func (e *engine) scrub() error {
	for first := 0; ; first += scrubPages {
		if err := e.scrubFrom(first); errors.Is(err, io.EOF) {
			return e.file.Sync()
		} else if err != nil {
			return err
		}
	}
}

// scrubFrom overwrites the unused pages among some. With no reader about, and a write transaction of its own, these
// are the pages that the next commit could overwrite too.
func (e *engine) scrubFrom(first int) error {
	e.readers.Lock()
	defer e.readers.Unlock()
	tx, err := e.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it changed nothing
	var content, zeros [pageBytes]byte
	for id := first; id < first+scrubPages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page != nil && page.Type != "free" { // one past the end may hold a commit that failed
			continue
		}
		if _, err := e.file.ReadAt(content[:], int64(id)*pageBytes); err != nil {
			return err
		}
		if bytes.Equal(content[:], zeros[:]) {
			continue
		}
		if _, err := e.file.WriteAt(zeros[:], int64(id)*pageBytes); err != nil {
			return err
		}
	}
	return nil
}
