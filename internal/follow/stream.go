package follow

import (
	"context"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

const (
	// batchBytes bounds what a reader that is far behind gets in one write.
	batchBytes = 64 << 10
	// catchUpPatience is how long a resuming reader waits for the holder to store what it showed.
	catchUpPatience = 2 * time.Second
)

var errQuiet = errors.New("the stream has been quiet")

// Event is one frame of a stream.
type Event struct {
	a2a.Event
	// Cursor is where a reader that has this event can resume, or zero if it cannot.
	Cursor task.Cursor
}

// Stream reads a task's events in order, with no gap and no repeat.
type Stream struct {
	*Follower
	// endsAtPark ends the stream with the turn, as a send's does, and not with the task.
	endsAtPark bool
	cursor     task.Cursor
	// checked is the log in which the cursor is known to be valid. A mirror may replace its log.
	checked *task.Log
	entries []task.Entry
	// events holds the next batch, or the one last returned if delivered is set.
	events    []Event
	delivered bool
	ended     bool
	// quiet ticks while the stream waits, and is nil until it first does.
	quiet *time.Ticker
}

// FromTurnStart streams the latest turn from its beginning to its end.
func (f *Follower) FromTurnStart() *Stream {
	s := &Stream{Follower: f, endsAtPark: true}
	f.feed.mu.Lock()
	defer f.feed.mu.Unlock()
	log := f.feed.log
	s.checked, s.cursor = log, log.TurnStart()
	s.events = append(make([]Event, 0, 4), Event{log.TaskAtTurnStart(), s.cursor})
	return s
}

// From streams what came after the cursor. If the log cannot honour that, or the stream would be
// over already, it starts with the task as it stands.
func (f *Follower) From(ctx context.Context, cursor task.Cursor, endsAtPark bool) (*Stream, error) {
	s := &Stream{Follower: f, endsAtPark: endsAtPark, cursor: cursor}
	begin := func(log *task.Log) bool {
		s.checked, s.ended = log, s.endsAt(log.Status().State)
		if s.ended || !log.Honours(cursor) {
			s.cursor = log.End()
			s.events = append(s.events, Event{log.Task(), s.cursor})
		}
		return true
	}
	patience, stop := context.WithTimeout(ctx, catchUpPatience)
	defer stop()
	err := f.watch(patience, true, func(log *task.Log) bool { return !log.Trails(cursor) && begin(log) }, f.sleep)
	if err != nil && ctx.Err() == nil && errors.Is(err, patience.Err()) {
		err = f.watch(ctx, true, begin, f.sleep)
	}
	return s, err
}

// Close is Follower.Close.
func (s *Stream) Close() {
	if s.quiet != nil {
		s.quiet.Stop()
	}
	s.Follower.Close()
}

func (s *Stream) endsAt(state a2a.TaskState) bool {
	return state.Terminal() || s.endsAtPark && task.Parked(state)
}

// Next returns the events that are ready, valid until the next call, and whether they are the last.
// The first call returns at once, and a later one waits for events, but returns with none once in each
// span of quiet.
func (s *Stream) Next(ctx context.Context, quiet time.Duration) (events []Event, last bool, err error) {
	first := !s.delivered
	if s.delivered {
		clear(s.events)
		s.events = s.events[:0]
	}
	s.delivered = true
	leaving := false
	err = s.watch(ctx, true, func(log *task.Log) bool {
		if !s.ended {
			s.collect(log)
		}
		leaving = len(s.events) == 0 && task.Parked(log.Status().State) && s.hub.draining.Load()
		return first || leaving || len(s.events) > 0
	}, func(ctx context.Context) error { return s.sleepWithin(ctx, quiet) })
	if errors.Is(err, errQuiet) {
		err = nil
	} else if leaving {
		err = ErrShuttingDown
	}
	return s.events, s.ended, err
}

func (s *Stream) sleepWithin(ctx context.Context, quiet time.Duration) error {
	if s.quiet == nil {
		s.quiet = time.NewTicker(quiet)
	}
	select {
	case <-s.wake:
		return nil
	case <-s.quiet.C:
		return errQuiet
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Stream) collect(log *task.Log) {
	if log != s.checked {
		if log.Trails(s.cursor) {
			return
		}
		previous := s.checked
		s.checked = log
		if !log.Honours(s.cursor) {
			s.resynchronise(previous, log)
			return
		}
	}
	info := log.Info()
	s.entries = log.Since(s.entries[:0], s.cursor.Position, batchBytes)
	for i := range s.entries {
		entry := &s.entries[i]
		s.cursor = entry.Cursor()
		s.events = append(s.events, Event{entry.Event(info), s.cursor})
		s.ended = entry.Kind == task.KindStatus && s.endsAt(entry.Status.State)
		if s.ended {
			break
		}
	}
	clear(s.entries)
}

// resynchronise corrects a reader that saw text which the store never got, by replacing each artifact.
// The previous log no longer changes. A2A cannot remove an artifact, so one that is gone is emptied.
func (s *Stream) resynchronise(previous, log *task.Log) {
	current, kept := log.Task(), map[a2a.ArtifactID]bool{}
	for _, artifact := range current.Artifacts {
		kept[artifact.ID] = true
	}
	for _, shown := range previous.Task().Artifacts {
		if !kept[shown.ID] {
			current.Artifacts = append(current.Artifacts, &a2a.Artifact{ID: shown.ID, Name: shown.Name, Parts: a2a.ContentParts{a2a.NewTextPart("")}})
		}
	}
	for _, artifact := range current.Artifacts {
		s.events = append(s.events, Event{Event: &a2a.TaskArtifactUpdateEvent{
			TaskID: current.ID, ContextID: current.ContextID, Artifact: artifact, LastChunk: artifact.ID == task.FinalID && kept[artifact.ID],
		}})
	}
	s.cursor, s.ended = log.End(), s.endsAt(current.Status.State)
	s.events = append(s.events, Event{&a2a.TaskStatusUpdateEvent{
		TaskID: current.ID, ContextID: current.ContextID, Status: current.Status, Metadata: current.Metadata,
	}, s.cursor})
}
