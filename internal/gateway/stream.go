package gateway

import (
	"context"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

// Stream is a task's events for one reader.
type Stream struct {
	// OwnTurn says that the reader started the turn, so the turn's memory covers it.
	OwnTurn       bool
	events        *follow.Stream
	historyLength *int
	answerOnce    bool
	report        *turn.Report
	// leave gives up the place of a reader that did not start the turn.
	leave func()
}

// Subscribe streams a task until it finishes: from a snapshot, or from the call's last event. The
// caller must close the stream.
func (g *Gateway) Subscribe(ctx context.Context, call *Call, tenant string, id a2a.TaskID) (*Stream, error) {
	key, err := call.key(tenant, id)
	if err != nil {
		return nil, err
	}
	follower, err := g.Runner.Hub.FollowFor(ctx, key, g.footprintOf(call))
	if err != nil {
		return nil, explain(err, id)
	}
	if call.LastEventID == "" && follower.State().Terminal() {
		follower.Close()
		return nil, wire.Errorf(a2a.ErrUnsupportedOperation, "task %s has finished, so there is nothing to subscribe to; get it instead", id)
	}
	stream := &Stream{answerOnce: call.AnswerOnce}
	stream.leave, err = g.admitReader(follower, true)
	if err != nil {
		return nil, err
	}
	return stream, stream.resume(ctx, follower, call.LastEventID, false)
}

// admitReader counts a reader of a turn that another request started, unless it has nothing to wait for. If it is
// refused, the follower is closed.
func (g *Gateway) admitReader(follower *follow.Follower, waitsWhileParked bool) (leave func(), err error) {
	if state := follower.State(); state.Terminal() || task.Parked(state) && !waitsWhileParked {
		return func() {}, nil
	}
	leave, err = g.admission.AdmitReader(follower.Key().Tenant)
	if err != nil {
		follower.Close()
	}
	return leave, err
}

func (s *Stream) resume(ctx context.Context, follower *follow.Follower, lastEventID string, endsAtPark bool) (err error) {
	s.events, err = follower.From(ctx, task.ParseCursor(lastEventID), endsAtPark)
	if err != nil {
		follower.Close()
		s.leave()
	}
	return explain(err, "")
}

// Next is follow.Stream.Next.
func (s *Stream) Next(ctx context.Context, quiet time.Duration) (events []follow.Event, last bool, err error) {
	events, last, err = s.events.Next(ctx, quiet)
	if len(events) > 0 {
		if snapshot, ok := events[0].Event.(*a2a.Task); ok {
			trimHistory(snapshot, s.historyLength)
		}
	}
	if s.answerOnce {
		events = answerOnce(events, s.Task)
	}
	return events, last, explain(err, "")
}

// Wait passes over the events, and returns the task once its turn has settled.
func (s *Stream) Wait(ctx context.Context) (*a2a.Task, error) {
	settled, err := s.events.Wait(ctx)
	return settled, explain(err, "")
}

// TaskID names the task.
func (s *Stream) TaskID() a2a.TaskID { return s.events.Key().ID }

// Task is the task as it stands.
func (s *Stream) Task() *a2a.Task { return s.events.Task() }

// Usage is the tokens of a chat turn that has settled.
func (s *Stream) Usage() content.Usage { return s.report.Spent() }

// Cause is why a chat turn that has settled failed, or nil.
func (s *Stream) Cause() error { return s.report.Cause }

// Close ends the reading, and not the task.
func (s *Stream) Close() {
	s.events.Close()
	if s.leave != nil {
		s.leave()
	}
}
