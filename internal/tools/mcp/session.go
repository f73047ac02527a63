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
)

// errClosed ends a session that we have no more use for.
var errClosed = errors.New("the session was closed")

// session is one connection to a server, or one child process.
type session struct {
	usage
	key    sessionKey
	source *source
	// opener is the tenant whose memory its lists of tools count as.
	opener string
	// header goes on the requests that belong to no call.
	header atomic.Pointer[http.Header]

	// life ends the session's streams and its process when end is called.
	life  context.Context
	end   context.CancelCauseFunc
	child sync.WaitGroup

	// forgotten says that the server no longer knows the session.
	forgotten atomic.Bool

	openedAt time.Time
	// ready is closed once the fields under it are final.
	ready   chan struct{}
	openErr error
	conn    *conn
	bridge  *bridge
	client  *sdk.ClientSession
	// token names the session's state. It is empty if the server keeps none.
	token string

	// listening is closed once the server has agreed or refused to send notifications.
	listening     chan struct{}
	markListening func()

	listing atomic.Pointer[listing]
	// changes counts the reasons that there have been to distrust a listing.
	changes atomic.Int64
	// relisting admits one tools/list at a time.
	relisting chan struct{}
}

func newSession(source *source, key sessionKey, header http.Header) *session {
	s := &session{
		key: key, source: source, openedAt: time.Now(), conn: &conn{pool: source.pool},
		ready: make(chan struct{}), listening: make(chan struct{}), relisting: make(chan struct{}, 1),
	}
	s.header.Store(&header)
	s.life, s.end = context.WithCancelCause(context.Background())
	s.markListening = sync.OnceFunc(func() { close(s.listening) })
	return s
}

// start opens the session with a turn's context values, such as its trace. It may outlast that turn.
func (s *session) start(turn context.Context) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(turn))
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()
	deadline := time.AfterFunc(openTimeout, func() { s.end(errTimeout) })
	defer deadline.Stop()

	s.openErr = s.open(ctx)
	if s.openErr != nil {
		s.end(s.openErr)
		s.source.pool.retire(s)
	}
	s.header.Store(new(withoutRequestIDs(*s.header.Load())))
	close(s.ready)
}

// finish waits for the session's end, and clears up after it.
func (s *session) finish() {
	<-s.ready
	<-s.life.Done()
	s.source.pool.retire(s)
	if s.client != nil {
		_ = s.client.Close() // the bridge cannot fail to close
	}
	if !s.source.pool.leaveOpen(s) {
		s.deleteOnServer()
	}
	s.child.Wait()
}

func (s *session) deleteOnServer() {
	if t, overHTTP := s.conn.transport.(*streamable); overHTTP && t.sessionID != "" && !s.forgotten.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		t.endSession(ctx, &request{version: s.conn.version, header: *s.header.Load()})
	}
}

func (s *session) open(ctx context.Context) (err error) {
	s.conn.transport, err = s.connect()
	if err != nil {
		return err
	}
	if err := s.negotiate(ctx); err != nil {
		return err
	}
	s.listen()
	if err := s.list(ctx, *s.header.Load()); err != nil {
		return err
	}
	s.token = s.newToken()
	return nil
}

func (s *session) connect() (transport, error) {
	switch source := s.source; {
	case source.cfg.Transport == config.TransportStdio:
		return s.startChild()
	case source.origin == nil:
		return nil, errors.New("the url is malformed")
	case source.cfg.Transport == config.TransportSSE:
		return s.connectSSE(source.origin)
	default:
		return &streamable{origin: source.origin, maxFrameBytes: source.pool.maxFrameBytes, notified: s.notified}, nil
	}
}

// negotiate agrees on the protocol. The SDK starts with the newest one's server/discover, and falls back to
// initialize. Most older servers refuse that request cleanly on streamable HTTP, but on the other
// transports they may exit or never answer, so there initialize goes first.
func (s *session) negotiate(ctx context.Context) error {
	const newest = ""
	source, first := s.source, newest
	if source.cfg.Transport != config.TransportStreamable || source.ignoresDiscover.Load() {
		first = lastWithHandshake
	}
	err := s.handshake(ctx, first, source.pool.discoverPatience)
	if first == newest && !s.bridge.discoverTimedOut {
		return err
	}
	source.ignoresDiscover.Store(err == nil)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused || statusOf(err) == http.StatusBadRequest {
		return s.handshake(ctx, newest, openTimeout) // it may know only the newest, and be slow
	}
	return err
}

func (s *session) handshake(ctx context.Context, version string, discoverPatience time.Duration) error {
	client := sdk.NewClient(s.source.pool.identity, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{}, MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(uncachedPages)
	s.bridge = newBridge(s.conn, discoverPatience)
	return s.bridge.run(ctx, *s.header.Load(), func() (err error) {
		s.client, err = client.Connect(context.Background(), s.bridge, &sdk.ClientSessionOptions{ProtocolVersion: version})
		if err == nil {
			s.conn.version = s.client.InitializeResult().ProtocolVersion
		}
		return err
	})
}

// opened reports whether the session has opened, without waiting.
func (s *session) opened() bool {
	select {
	case <-s.ready:
		return s.openErr == nil
	default:
		return false
	}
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
