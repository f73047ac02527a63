package memory

import (
	"context"
	"math"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// earlierLimit bounds how long Earlier holds the lock.
const earlierLimit = 64

// Read implements store.Reader.
func (s *Store) Read(ctx context.Context, key task.Key) (*store.Record, error) {
	record, err := s.Load(ctx, key)
	if err == nil {
		record.Steps = nil
	}
	return record, err
}

// Load implements store.Reader.
func (s *Store) Load(_ context.Context, key task.Key) (*store.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entryLocked(key)
	if e == nil {
		return nil, store.ErrNotFound
	}
	return e.recordWithSteps(key), nil
}

// Blobs implements store.Reader.
func (s *Store) Blobs(_ context.Context, key task.Key, names []string) ([][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entryLocked(key)
	if e == nil {
		return nil, store.ErrNotFound
	}
	return e.conversation.blobs.Get(names), nil
}

// Follow implements store.Reader.
func (s *Store) Follow(_ context.Context, key task.Key, afterSeq int64) (*store.Record, error) {
	var news wakes
	s.mu.Lock()
	defer s.unlockAndWake(&news)
	e := s.entryLocked(key)
	if e == nil {
		return nil, store.ErrNotFound
	}
	if e.held && !e.watched {
		news.own = key
	}
	e.watched = !e.finished
	return e.record(key, afterSeq), nil
}

// Earlier implements store.Reader.
func (s *Store) Earlier(_ context.Context, key task.Key, before int) ([]*store.Record, error) {
	id, ok := parseID(key.ID)
	if !ok {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.conversationLocked(key.Caller, id.conversation())
	if c == nil {
		return nil, nil
	}
	var records []*store.Record
	for ordinal := min(before, c.count()) - 1; ordinal >= 0 && len(records) < earlierLimit; ordinal-- {
		e := c.task(ordinal)
		records = append(records, e.recordWithSteps(e.key()))
	}
	return records, nil
}

// List implements store.Reader.
func (s *Store) List(_ context.Context, query *store.Query) (*store.Page, error) {
	before := position{at: math.MaxInt64}
	if query.After.ID != "" {
		// An id that no task has stands for the end of its millisecond.
		id, _ := parseID(query.After.ID)
		before = position{store.Millis(query.After.At), id}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found, total := s.orderedLocked(query).newest(query.State, query.SinceMillis(), before, query.Limit+1)
	page := &store.Page{Total: total, Records: make([]*store.Record, min(len(found), query.Limit))}
	owner := s.callers[query.Caller]
	for i := range page.Records {
		e := owner.conversations[found[i].id.conversation()].find(found[i].id)
		page.Records[i] = e.record(e.key(), 0)
	}
	if len(found) > query.Limit {
		last := page.Records[query.Limit-1]
		page.Next = store.Position{At: last.At, ID: last.ID}
	}
	return page, nil
}

func (s *Store) orderedLocked(query *store.Query) forest {
	owner := s.callers[query.Caller]
	if owner == nil {
		return nil
	}
	if query.ContextID == "" {
		return owner.index.ordered()
	}
	if c := owner.conversations[task.ConversationOf(query.Caller, query.ContextID)]; c != nil {
		return c.index().ordered()
	}
	return nil
}
