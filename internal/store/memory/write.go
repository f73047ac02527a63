package memory

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
)

// Admit implements store.Writer.
func (s *Store) Admit(_ context.Context, a *store.Admission) (store.Admitted, error) {
	id, ok := parseID(a.ID)
	if !ok {
		return store.Admitted{}, store.ErrNotFound
	}
	hashed, chunk := hashMessageID(a.Caller, id.conversation(), a.MessageID), fitted(a.Chunk)
	var news wakes
	s.mu.Lock()
	defer s.unlockAndWake(&news)

	c := s.conversationLocked(a.Caller, id.conversation())
	if seen, ok := c.message(hashed); ok {
		if seen.token == a.Token && !a.LookupOnly {
			return store.Admitted{Queued: seen.queued, Ordinal: int(seen.ordinal)}, nil
		}
		if seenID := c.task(int(seen.ordinal)).id.text(); seenID != a.Supersedes {
			return store.Admitted{Seen: seenID, Changed: seen.fingerprint != a.Fingerprint}, nil
		}
	} else if retry := s.receipts.retry(a, id, hashed); retry.Evicted {
		return retry, nil
	}
	if a.LookupOnly {
		return store.Admitted{}, nil
	}
	e := c.find(id)
	if err := refusal(a, c, e); err != nil {
		return store.Admitted{}, err
	}
	cost := admissionCost(c, e)
	needed := cost + int64(cap(chunk))
	if c == nil {
		needed += callerCost(a.Caller) // making room may drop the caller's last conversation
	}
	fit := s.reserveLocked(a.Tenant, c, needed, newTurnHeadroom)
	if !fit && (a.AfterSeq == 0 || len(chunk) > store.SmallFollowUp) {
		return store.Admitted{}, store.ErrFull
	}

	if c == nil {
		c = &conversation{caller: s.callerLocked(a.Caller), firstMessageID: hashed}
		c.caller.conversations[id.conversation()] = c
		e = &c.first
	} else if c.later == nil {
		c.later = &laterTurns{byID: map[taskID]*entry{}, messages: map[messageID]message{}, index: c.index()}
	}
	if e == nil {
		e = &entry{ordinal: int32(c.count()), header: header{Thread: a.Thread}}
		if parent := c.parentOf(a); parent != nil {
			e.Parent = parent.ordinal
		}
		c.later.tasks, c.later.byID[id] = append(c.later.tasks, e), e
	}
	if a.AfterSeq == 0 {
		e.id, e.conversation = id, c
		s.pinLocked(c)
		cost += e.replaceLog(chunk, nil, 1)
	} else {
		s.unfinished.Delete(e)
		cost += e.appendChunk(chunk, nil)
	}
	s.chargeLocked(c, cost, fit)
	queued := s.startTurnLocked(e, a)
	c.remember(hashed, message{fingerprint: a.Fingerprint, token: a.Token, ordinal: e.ordinal, queued: queued, newContext: a.NewContext})
	s.admittedLocked(e, hashed)
	if e.watched {
		news.own = a.Key
	}
	return store.Admitted{Queued: queued, Ordinal: int(e.ordinal)}, nil
}

// refusal says why a new message cannot start a turn. The conversation and the task may be nil.
func refusal(a *store.Admission, c *conversation, e *entry) error {
	switch parent := c.parentOf(a); {
	case a.Parent.ID != "" && (parent == nil || !parent.Held || parent.Token != a.Parent.Token):
		return store.ErrFenced
	case e == nil && a.AfterSeq != 0:
		return store.ErrNotFound
	case e != nil && (!e.Parked || e.CancelRequested || e.seq() != a.AfterSeq):
		return store.ErrNotParked
	case a.Ordered && c != nil && len(c.queue) > a.MaxQueued:
		return store.ErrQueueFull
	default:
		return nil
	}
}

func (c *conversation) parentOf(a *store.Admission) *entry {
	if a.Parent.ID == "" {
		return nil
	}
	id, _ := parseID(a.Parent.ID) // no task has the zero id
	return c.find(id)
}

func admissionCost(c *conversation, e *entry) int64 {
	if c == nil {
		return conversationBytes
	}
	cost := int64(laterMessageBytes)
	if c.later == nil {
		cost += laterTurnsBytes
	}
	if e == nil {
		cost += laterTaskBytes
	}
	return cost
}

func (s *Store) startTurnLocked(e *entry, a *store.Admission) (queued bool) {
	c, at := e.conversation, store.Millis(a.At)
	if a.Ordered {
		c.queue, e.InQueue = append(c.queue, e), true
	}
	e.Agent, e.StartedAt = anyText(a.Agent), at
	queued = !e.runnable()
	if queued || a.Deferred {
		e.StartedAt = 0
	}
	c.setStatus(e, a2a.TaskStateWorking, at)
	e.Token, e.Held, e.Parked, e.Due = a.Token, true, false, s.now()+s.leaseTTL
	s.unfinished.Set(e)
	return queued
}

// Write implements store.Writer.
func (s *Store) Write(_ context.Context, w *store.Write) (bool, error) {
	chunk := fitted(w.Chunk)
	var news wakes
	s.mu.Lock()
	defer s.unlockAndWake(&news)

	e := s.entryLocked(w.Key)
	switch {
	case e == nil || e.Token != w.Token:
		return false, store.ErrFenced
	case w.Seq <= e.seq():
		return e.watched, nil
	case !e.Held:
		return false, store.ErrFenced
	case !w.Whole && w.Seq != e.seq()+1:
		return false, store.ErrBehind
	}
	// Room is made first so that a task is not dropped by the write that finishes it.
	needed := writeCost(e, w, chunk)
	fit := needed <= 0 || s.reserveLocked(w.Tenant, e.conversation, needed, writeHeadroom)
	if !fit && w.Then == store.Keep {
		return false, store.ErrFull
	}
	s.chargeLocked(e.conversation, e.apply(w, chunk), fit)
	e.conversation.setStatus(e, w.State, store.Millis(w.At))
	if !w.StartedAt.IsZero() {
		e.StartedAt = store.Millis(w.StartedAt)
	}
	s.changedLocked(e)
	watched := e.watched
	if watched {
		news.own = w.Key
	}
	if e.Thread != 0 && w.HasNews() {
		s.tellLocked(e.conversation.task(int(e.Parent)))
	}
	if next := s.disposeLocked(e, w); next != nil {
		news.next = next.key()
	}
	return watched, nil
}

// writeCost is about how much a write would add, if it displaced no blob.
func writeCost(e *entry, w *store.Write, chunk []byte) int64 {
	cost := int64(tailSlotBytes + cap(chunk) + len(w.Steps))
	if w.Whole {
		cost -= tailSlotBytes + e.logBytes()
	}
	for _, blob := range w.Blobs {
		cost += int64(cap(blob.Data))
	}
	return cost
}

// apply stores a write's content, and returns by how many bytes the conversation grew.
func (e *entry) apply(w *store.Write, chunk []byte) (grown int64) {
	if w.Whole {
		grown = e.replaceLog(chunk, w.Steps, w.Seq)
	} else {
		grown = e.appendChunk(chunk, w.Steps)
	}
	if c := e.conversation; len(w.Blobs) > 0 {
		if c.blobs == nil {
			c.blobs = &store.BlobSet{}
			grown += blobSetBytes
		}
		grown += int64(c.blobs.Add(w.Blobs, w.MaxBlobBytes))
	}
	return grown
}

// tellLocked makes a parent due, now or when its holder lets go.
func (s *Store) tellLocked(parent *entry) {
	parent.News = true
	s.changedLocked(parent)
	if !parent.Held && !parent.Finished {
		s.setDueLocked(parent, min(parent.Due, s.now()))
	}
}

// disposeLocked keeps or ends the lease after a write, and returns the turn that may now run, if any.
func (s *Store) disposeLocked(e *entry, w *store.Write) *entry {
	if w.Then == store.Keep {
		return nil
	}
	e.Held = false
	switch w.Then {
	case store.Release:
		s.setDueLocked(e, s.now())
		return nil
	case store.Suspend, store.Park, store.ParkParent:
		due := s.now()
		if !e.CancelRequested && (!e.News || w.Then == store.Park) {
			due += w.Wait
		}
		s.setDueLocked(e, due)
		if w.Then == store.Suspend {
			return nil
		}
		e.Parked = true
	default:
		s.unfinished.Delete(e)
		e.Finished, e.watched = true, false
		s.unpinLocked(e.conversation)
	}
	return e.conversation.leaveQueue(e)
}
