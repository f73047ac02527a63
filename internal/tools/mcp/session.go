package mcp

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/config"
)

const (
	// openTimeout outlasts a turn's patience, so that a slow starter is there for a later turn.
	openTimeout = time.Minute
	// grace is how long a session gets for something that should be immediate, such as closing.
	grace = time.Second
)

var errTimeout = errors.New("the server did not answer in time")

// session is one connection to a server, or one child process.
type session struct {
	seat
	key    sessionKey
	source *source
	// header goes on the requests that belong to no call.
	header atomic.Pointer[http.Header]

	// life ends every request and process of the session when abort is called.
	life  context.Context
	abort context.CancelFunc
	// close asks for an orderly end, and does not wait.
	close   func()
	closing chan struct{}
	child   sync.WaitGroup

	openedAt time.Time
	// ready is closed once client or openErr is set.
	ready   chan struct{}
	client  *sdk.ClientSession
	openErr error

	listing atomic.Pointer[listing]
	// changes counts the reasons that there have been to distrust a listing.
	changes atomic.Int64
	// relisting admits one tools/list at a time.
	relisting chan struct{}
}

func newSession(ctx context.Context, key sessionKey, header http.Header) *session {
	s := &session{
		key: key, source: key.source, openedAt: time.Now(),
		closing: make(chan struct{}), ready: make(chan struct{}), relisting: make(chan struct{}, 1),
	}
	s.header.Store(&header)
	s.life, s.abort = context.WithCancel(context.WithoutCancel(ctx))
	s.close = sync.OnceFunc(func() {
		close(s.closing)
		time.AfterFunc(grace, s.abort)
	})
	return s
}

// run opens the session and sees it to its end.
func (s *session) run() {
	defer s.child.Wait()
	defer s.abort()
	defer s.source.pool.retire(s)

	deadline := time.AfterFunc(openTimeout, s.abort)
	s.openErr = s.open()
	deadline.Stop()
	if s.openErr != nil {
		s.source.pool.retire(s)
	}
	lasting := withoutRequestIDs(*s.header.Load())
	s.header.Store(&lasting)
	close(s.ready)
	if s.client == nil {
		return
	}

	go func() {
		_ = s.client.Wait() // the calls that it cut short report the error
		s.source.pool.retire(s)
		s.abort()
	}()
	select {
	case <-s.closing:
	case <-s.life.Done():
	}
	go s.client.Close() // it waits for calls in flight, which must not hold up the pool
	<-s.life.Done()
}

func (s *session) open() error {
	transport, err := s.transport()
	if err != nil {
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "aura-gateway", Version: s.source.pool.options.Version}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { s.changes.Add(1) },
		// The SDK would send a call again when a server asks for input, which we never have.
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	if s.client, err = client.Connect(s.life, transport, nil); err != nil {
		return err
	}
	return s.list(s.life)
}

func (s *session) transport() (sdk.Transport, error) {
	cfg, options := &s.source.cfg, &s.source.pool.options
	if cfg.Transport == config.TransportStdio {
		return s.startChild()
	}
	client, err := s.httpClient()
	if cfg.Transport == config.TransportSSE {
		return &sdk.SSEClientTransport{Endpoint: cfg.URL, HTTPClient: client, MaxEventSize: options.MaxReplyBytes}, err
	}
	return &sdk.StreamableClientTransport{Endpoint: cfg.URL, HTTPClient: client, MaxEventSize: options.MaxReplyBytes}, err
}

// await waits for the session to open. Patience runs from when it began to, so a server that
// hangs delays only the first turns.
func (s *session) await(ctx context.Context) error {
	select {
	case <-s.ready:
		return s.openErr
	default:
	}
	select {
	case <-s.ready:
		return s.openErr
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.source.pool.patience - time.Since(s.openedAt)):
		return errTimeout
	}
}
