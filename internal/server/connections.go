package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// This fraction of the limit may be idle however many connections are busy, since each new one is idle at first.
	idleFraction = 8
	// Idle connections are closed in batches of this fraction of the limit, since choosing any means looking at all of
	// them.
	closedFraction = 32
)

// Listen returns the listener for an HTTP server, whose connection hooks it sets. Past so many connections it closes
// idle ones, first those of the address that has most, so that they never take the files that work needs.
func Listen(front *http.Server, inner net.Listener, limit int) net.Listener {
	l := &listener{Listener: inner, limit: limit, open: map[*connection]struct{}{}}
	front.ConnState = func(c net.Conn, state http.ConnState) {
		if own := connectionUnder(c); own != nil {
			own.setIdle(state == http.StateNew || state == http.StateIdle)
		}
	}
	front.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, connectionUnder(c))
	}
	return l
}

type connectionKey struct{}

func connectionUnder(c net.Conn) *connection {
	if secured, isTLS := c.(*tls.Conn); isTLS {
		c = secured.NetConn()
	}
	own, _ := c.(*connection)
	return own
}

type listener struct {
	net.Listener
	limit int
	// idle counts the idle connections, and idled the times that any became so.
	idle, idled atomic.Int64

	// mu guards open.
	mu   sync.Mutex
	open map[*connection]struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: accepted, listener: l, client: clientOf(accepted.RemoteAddr())}
	l.mu.Lock()
	l.open[c] = struct{}{}
	var surplus []idleConnection
	if len(l.open) > l.limit && l.idle.Load() > int64(l.limit/idleFraction) {
		surplus = l.surplusLocked()
	}
	l.mu.Unlock()
	for _, idle := range surplus {
		if idle.idleSince.Load() == idle.since { // or a request has come meanwhile
			_ = idle.Close()
		}
	}
	return c, nil
}

// clientOf takes an IPv6 network for one client, who has every address in it.
func clientOf(remote net.Addr) netip.Prefix {
	tcp, _ := remote.(*net.TCPAddr)
	address := tcp.AddrPort().Addr().Unmap()
	client, _ := address.Prefix(min(address.BitLen(), 64))
	return client
}

type idleConnection struct {
	*connection
	since int64
	// newer is how many of its client's connections became idle after it.
	newer int
}

// surplusLocked chooses the idle connections to close.
func (l *listener) surplusLocked() []idleConnection {
	var idle []idleConnection
	for c := range l.open {
		if since := c.idleSince.Load(); since != 0 {
			idle = append(idle, idleConnection{connection: c, since: since})
		}
	}
	slices.SortFunc(idle, func(a, b idleConnection) int { return cmp.Compare(b.since, a.since) })
	counts := map[netip.Prefix]int{}
	for i, c := range idle {
		idle[i].newer = counts[c.client]
		counts[c.client]++
	}
	slices.SortFunc(idle, func(a, b idleConnection) int { return cmp.Or(b.newer-a.newer, cmp.Compare(a.since, b.since)) })
	return idle[:min(len(idle), 1+l.limit/closedFraction)]
}

// connection is a caller's.
type connection struct {
	net.Conn
	listener *listener
	client   netip.Prefix
	// idleSince orders the idle connections, and is 0 for any other.
	idleSince atomic.Int64

	// writing guards gathered which, while it is set, takes what is written.
	writing  sync.Mutex
	gathered *bytes.Buffer
}

func (c *connection) setIdle(idle bool) {
	var since int64
	if idle {
		since = c.listener.idled.Add(1)
	}
	if was := c.idleSince.Swap(since) != 0; idle && !was {
		c.listener.idle.Add(1)
	} else if was && !idle {
		c.listener.idle.Add(-1)
	}
}

func (c *connection) Close() error {
	c.setIdle(false)
	c.listener.mu.Lock()
	delete(c.listener.open, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http end a refusal in such a way that a caller who is still sending can read it.
func (c *connection) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *connection) Write(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.gathered != nil {
		return c.gathered.Write(data)
	}
	return c.Conn.Write(data)
}

// inOneWrite sends all that write writes with one system call.
func (c *connection) inOneWrite(write func() error) error {
	buffer := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(buffer)
	defer buffer.Reset()
	c.writing.Lock()
	c.gathered = buffer
	c.writing.Unlock()
	err := write()
	c.writing.Lock()
	defer c.writing.Unlock()
	c.gathered = nil
	if _, writeErr := c.Conn.Write(buffer.Bytes()); writeErr != nil {
		_ = c.Conn.Close() // net/http takes the reply as sent, and would go on to the next
		return errGone
	}
	return err
}
