package mcp

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/config"
)

const (
	// openTimeout outlasts a turn's patience, so that a slow starter is there for a later turn.
	openTimeout = time.Minute
	// grace is how long a session gets for something that should be immediate, such as closing.
	grace = time.Second

	// lastWithHandshake is the last version of the protocol that starts with initialize.
	lastWithHandshake = "2025-11-25"
)

var errTimeout = errors.New("the server did not answer in time")

// session is one connection to a server, or one child process.
type session struct {
	seat
	key    sessionKey
	source *source
	// header goes on the requests that belong to no call.
	header atomic.Pointer[http.Header]

	opener borrowedValues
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

// borrowedValues lends a turn's context values, such as its trace, to the session that it opens.
// They are given back once it is open, or the session would keep the whole turn in memory.
type borrowedValues struct {
	context.Context
	values atomic.Pointer[context.Context]
}

func (b *borrowedValues) Value(key any) any {
	if values := b.values.Load(); values != nil {
		return (*values).Value(key)
	}
	return nil
}

func newSession(ctx context.Context, key sessionKey, header http.Header) *session {
	s := &session{
		key: key, source: key.source, openedAt: time.Now(),
		closing: make(chan struct{}), ready: make(chan struct{}), relisting: make(chan struct{}, 1),
	}
	s.header.Store(&header)
	values := context.WithoutCancel(ctx)
	s.opener.values.Store(&values)
	s.opener.Context = context.Background()
	s.life, s.abort = context.WithCancel(&s.opener)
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
	s.opener.values.Store(nil)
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

// open connects and lists the tools. Left alone, the SDK starts with the newest protocol's
// server/discover. An older server refuses that cleanly on streamable HTTP, but on the other
// transports it may end the session or never answer, so there the older handshake goes first.
func (s *session) open() error {
	const newest = ""
	if s.source.cfg.Transport == config.TransportStreamable {
		return s.openAs(newest)
	}
	err := s.openAs(lastWithHandshake)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused && s.client == nil {
		return s.openAs(newest)
	}
	return err
}

func (s *session) openAs(version string) error {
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
	client.AddSendingMiddleware(uncachedPages, hideMismatch)
	awaitSubscription := watchSubscription(client)
	if s.client, err = client.Connect(s.life, transport, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		return err
	}
	awaitSubscription(s.life, s.client.InitializeResult())
	return s.list(context.WithValue(s.life, exchangeKey{}, &exchange{header: *s.header.Load()}))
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
	return &sdk.StreamableClientTransport{Endpoint: cfg.URL, HTTPClient: client, MaxEventSize: options.MaxReplyBytes, MaxRetries: reopenings}, err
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
