package kagent

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/turn"
)

const (
	// dispatchHeader names kagent's attempt to send a message. The first save must quote it, and fails if kagent has given it up.
	dispatchHeader = "x-kagent-dispatch-id"
	// savePatience bounds one try, and how long a turn waits for a save.
	savePatience = 20 * time.Second
	// endingPatience is how long an ending is tried in the background. kagent takes no more messages until it has one.
	endingPatience = time.Hour
)

// Session keeps kagent 1.0's copy of each task, from which kagent answers its callers. It saves a task before its turn
// does any work, and again before the turn's end is shown.
type Session struct {
	settings config.SessionSettings
	logger   *slog.Logger

	// mu guards endings, which holds the endings that are still being saved.
	mu      sync.Mutex
	endings map[a2a.TaskID]*ending
}

type ending struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// NewSession saves to the control plane that the settings name. It must be made before any turn starts, since it reads the newest
// task, whose ending a crash may have kept from kagent.
func NewSession(ctx context.Context, settings config.SessionSettings, tasks store.Reader, logger *slog.Logger) (*Session, error) {
	s := &Session{settings: settings, logger: logger, endings: map[a2a.TaskID]*ending{}}
	page, err := tasks.List(ctx, &store.Query{Caller: task.Caller{Tenant: task.DefaultTenant}, Limit: 1})
	if err != nil {
		return nil, err
	}
	for _, record := range page.Records {
		if log := task.Decode(record.Stored()); log.Settled() {
			s.beginEnding(snapshot(log))
		}
	}
	return s, nil
}

// known reports whether a turn is one of a task that kagent's callers see.
func known(request *task.Request) bool { return !request.Unattended && request.Parent == nil }

// TurnStarted implements turn.Observer.
func (s *Session) TurnStarted(ctx context.Context, started *turn.Report) context.Context {
	if started.TakenOver || !known(started.Request) {
		return ctx
	}
	s.stopEnding(started.Request.ID)
	dispatchID, _ := ctx.Value(dispatchKey{}).(string)
	working, version := snapshot(started.Log()), uint64(0)
	patience, stop := context.WithTimeout(ctx, savePatience)
	defer stop()
	// The version is read once, since kagent recognises a repeat only if it is the same in every field.
	err := s.retry(patience, nil, func(ctx context.Context, tasks taskStore) (err error) {
		if started.Request.FollowUp() && version == 0 {
			version, _, err = tasks.get(ctx, working)
		}
		if err == nil {
			_, err = tasks.save(ctx, working, version, dispatchID)
		}
		return err
	})
	if err != nil {
		started.Refuse(&content.Failure{Kind: content.Unavailable, Reason: "kagent did not record the message, so no work was done.", Cause: err})
	}
	return ctx
}

// TurnEnded implements turn.Observer.
func (s *Session) TurnEnded(_ context.Context, ended *turn.Report) {
	if !known(ended.Request) || ended.Ending == turn.Lost || ended.State == a2a.TaskStateWorking {
		return
	}
	select {
	case <-s.beginEnding(snapshot(ended.Log())):
	case <-time.After(savePatience):
	}
}

// beginEnding saves and settles a task in the background, in place of any earlier ending of it.
func (s *Session) beginEnding(t *a2a.Task) (done <-chan struct{}) {
	s.stopEnding(t.ID)
	ctx, cancel := context.WithTimeout(context.Background(), endingPatience)
	e := &ending{cancel: cancel, done: make(chan struct{})}
	s.mu.Lock()
	s.endings[t.ID] = e
	s.mu.Unlock()
	go func() {
		defer close(e.done)
		defer cancel()
		// kagent answers with these while it takes a checkpoint or holds the session for a message.
		busy := []codes.Code{codes.Aborted, codes.FailedPrecondition}
		err := s.retry(ctx, busy, func(ctx context.Context, tasks taskStore) error { return end(ctx, tasks, t) })
		if err != nil && status.Code(err) != codes.NotFound {
			s.logger.Warn("a task's ending was not saved to kagent", "task", t.ID, "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.endings[t.ID] == e {
			delete(s.endings, t.ID)
		}
	}()
	return e.done
}

func (s *Session) stopEnding(id a2a.TaskID) {
	s.mu.Lock()
	e := s.endings[id]
	s.mu.Unlock()
	if e != nil {
		e.cancel()
		<-e.done
	}
}

// Close gives up the endings that are not saved. The next start takes up the newest.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.endings {
		e.cancel()
	}
}

// end does whatever is left of saving and settling an ending.
func end(ctx context.Context, tasks taskStore, t *a2a.Task) error {
	version, state, err := tasks.get(ctx, t)
	if err == nil && state != t.Status.State && !state.Terminal() {
		saved := version
		version, err = tasks.save(ctx, t, saved, "")
		if code := status.Code(err); code == codes.ResourceExhausted || code == codes.InvalidArgument {
			version, err = tasks.save(ctx, unsaveable(t), saved, "")
		}
	}
	if err != nil {
		return err
	}
	return tasks.settle(ctx, t, version)
}

// retry repeats an operation while kagent is out of reach or gives one of the codes. Each try has a new connection,
// since the process may have been frozen and moved since the last.
func (s *Session) retry(ctx context.Context, passing []codes.Code, operation func(context.Context, taskStore) error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 5*time.Second
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		tasks, err := dial(s.settings.ControlPlane, s.settings.IdentityDir)
		if err != nil {
			return none, backoff.Permanent(err)
		}
		defer tasks.Close()
		try, stop := context.WithTimeout(ctx, savePatience)
		defer stop()
		err = operation(try, tasks)
		if code := status.Code(err); err == nil || code == codes.Unavailable || code == codes.DeadlineExceeded || slices.Contains(passing, code) {
			return none, err
		}
		return none, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

type dispatchKey struct{}

// WithDispatch carries the id that kagent gives a request to the turn that it starts.
func WithDispatch(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, dispatchKey{}, header.Get(dispatchHeader))
}
