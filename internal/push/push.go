// Package push tells webhooks of a task's milestones, at least once and in order.
//
// Each webhook is a job in the store with its own lease and its own cursor in the task's log. Its holder
// follows the task as any subscriber would, so a turn never waits for a webhook, and after a crash
// another replica carries on from the cursor.
package push

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/net/http/httpguts"

	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	deliveryTimeout = 10 * time.Second
	// lease outlasts one delivery.
	lease      = deliveryTimeout + 5*time.Second
	claimBatch = 256

	maxIDBytes     = 256
	maxConfigBytes = 8 << 10
)

// Service keeps webhooks and calls them.
type Service struct {
	guard  *Guard
	store  store.Store
	runner *turn.Runner
	logger *slog.Logger
	client *http.Client

	// closing guards the start of a job against Close, which ends life and waits for the jobs.
	closing sync.Mutex
	life    context.Context
	endLife context.CancelFunc
	jobs    sync.WaitGroup
}

// New returns a service that has yet to be started.
func New(guard *Guard, hooks store.Store, logger *slog.Logger) *Service {
	s := &Service{guard: guard, store: hooks, logger: logger, client: outbound.NewClient()}
	transport := s.client.Transport.(*http.Transport)
	transport.Proxy, transport.DialContext = nil, guard.dial // a proxy would hide the real address from the guard
	transport.MaxIdleConns = 256                             // callers choose the hosts
	s.life, s.endLife = context.WithCancel(context.Background())
	return s
}

// Start begins taking over the webhooks that have no holder, until Close.
func (s *Service) Start(runner *turn.Runner) {
	s.runner = runner
	go runner.EveryBeat(s.claimOnce)
}

// Close gives each webhook a last try and hands it back to the store, waiting no longer than ctx lasts.
func (s *Service) Close(ctx context.Context) {
	s.closing.Lock()
	s.endLife()
	s.closing.Unlock()
	done := make(chan struct{})
	go func() {
		s.jobs.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (s *Service) background(work func()) {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.life.Err() == nil {
		s.jobs.Go(work)
	}
}

func (s *Service) claimOnce(ctx context.Context) {
	for more := true; more && s.life.Err() == nil && ctx.Err() == nil; {
		hooks, err := s.store.ClaimHooks(ctx, newToken(), claimBatch, lease)
		if err != nil {
			s.logger.Debug("could not claim every webhook", "error", err)
		}
		for _, hook := range hooks {
			s.background(func() { s.work(hook) })
		}
		more = len(hooks) >= claimBatch
	}
}

func newToken() uint64 { return rand.Uint64() | 1 }

// state is what the store keeps of a webhook. Its members are only ever added to.
type state struct {
	URL         string `json:"url"`
	Token       string `json:"token,omitempty"`
	Scheme      string `json:"scheme,omitempty"`
	Credentials string `json:"credentials,omitempty"`
	// Legacy says that the receiver speaks 0.3.
	Legacy bool `json:"legacy,omitempty"`
	// Cursor is the last milestone that was delivered, and Failures counts the tries since.
	Cursor   string `json:"cursor,omitempty"`
	Failures int    `json:"failures,omitempty"`
}

func (s *state) encode() string {
	encoded, _ := json.Marshal(s) // strings and numbers always marshal
	return string(encoded)
}

// Check refuses a webhook that could not be called, as invalid params.
func (s *Service) Check(ctx context.Context, config *a2a.PushConfig) error {
	auth := cmp.Or(config.Auth, &a2a.PushAuthInfo{})
	var problem error
	switch {
	case len(config.ID) > maxIDBytes || len(config.URL)+len(config.Token)+len(auth.Scheme)+len(auth.Credentials) > maxConfigBytes:
		problem = fmt.Errorf("a webhook's id holds at most %d bytes, and the rest of it %d", maxIDBytes, maxConfigBytes)
	case strings.Contains(config.ID, "/"):
		problem = errors.New("a webhook's id may not hold a slash")
	case config.Auth != nil && !httpguts.ValidHeaderFieldName(auth.Scheme):
		problem = errors.New("a webhook's authentication needs a scheme, such as Bearer")
	case !httpguts.ValidHeaderFieldValue(config.Token) || !httpguts.ValidHeaderFieldValue(auth.Credentials):
		problem = errors.New("a webhook's token and credentials must be fit for an HTTP header")
	default:
		problem = s.guard.check(ctx, config.URL)
	}
	if problem != nil {
		return wire.Errorf(a2a.ErrInvalidParams, "invalid params: %s", problem.Error())
	}
	return nil
}

// Add stores a checked webhook, which then hears of the task from its beginning. One with no id is named
// after its URL. If the task has that id and URL already, the webhook goes on from where it is.
func (s *Service) Add(ctx context.Context, key task.Key, config *a2a.PushConfig, dialect wire.Dialect) (*a2a.PushConfig, error) {
	id := cmp.Or(config.ID, fmt.Sprintf("%.8x", task.Digest(config.URL)))
	existing, err := s.store.Hooks(ctx, key)
	if err != nil {
		return nil, err
	}
	auth := cmp.Or(config.Auth, &a2a.PushAuthInfo{})
	stored := &state{URL: config.URL, Token: config.Token, Scheme: auth.Scheme, Credentials: auth.Credentials, Legacy: dialect == wire.V03}
	for _, other := range existing {
		if before := stateOf(other); other.ID == id && before.URL == config.URL {
			// Taking an unchanged one from its holder would repeat the delivery in flight.
			if stored.Cursor, stored.Failures = before.Cursor, before.Failures; *stored == before {
				return describe(other), nil
			}
			stored.Failures = 0
		}
	}
	hook := &store.Hook{Lease: store.Lease{Key: key, Token: newToken()}, ID: id, State: stored.encode()}
	shown := describe(hook)
	if err := s.store.PutHook(ctx, hook, lease); err != nil {
		return nil, err
	}
	s.background(func() { s.work(hook) })
	return shown, nil
}

// List returns a task's webhooks, without their tokens and credentials.
func (s *Service) List(ctx context.Context, key task.Key) (configs []*a2a.PushConfig, err error) {
	hooks, err := s.store.Hooks(ctx, key)
	for _, hook := range hooks {
		configs = append(configs, describe(hook))
	}
	return configs, err
}

func stateOf(hook *store.Hook) (stored state) {
	_ = json.Unmarshal([]byte(hook.State), &stored) // one that is unreadable has no URL, and so fails
	return stored
}

func describe(hook *store.Hook) *a2a.PushConfig {
	stored := stateOf(hook)
	config := &a2a.PushConfig{TaskID: hook.Key.ID, ID: hook.ID, URL: stored.URL}
	if stored.Scheme != "" {
		config.Auth = &a2a.PushAuthInfo{Scheme: stored.Scheme}
	}
	return config
}

// TurnStarted implements turn.Observer. The webhooks of a parked task sleep until it is answered.
func (s *Service) TurnStarted(ctx context.Context, report *turn.Report) context.Context {
	if report.Request.FollowUp {
		s.wake(report.Request.Key)
	}
	return ctx
}

// TurnEnded implements turn.Observer. A parked task is also taken over, to be canceled or to expire.
func (s *Service) TurnEnded(_ context.Context, report *turn.Report) {
	if report.TakenOver {
		s.wake(report.Request.Key)
	}
}

func (s *Service) wake(key task.Key) {
	s.background(func() { _ = s.store.WakeHooks(s.life, key) }) // sleeping hooks also wake by themselves
}
