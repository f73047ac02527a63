package redistest

import (
	"bytes"
	"context"
	"net"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

// Marker is the text that a SlowLink holds up.
const Marker = "HoldThisUp"

// SlowLink leads to a server, and stops a connection wherever the Marker passes in either direction.
type SlowLink struct {
	URL string
	// Held gets a value for each stop, and a value on Pass ends one.
	Held, Pass chan struct{}
}

// SlowLink listens until the test ends.
func (s *Server) SlowLink(t testing.TB) *SlowLink {
	t.Helper()
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	link := &SlowLink{URL: "redis://" + listener.Addr().String(), Held: make(chan struct{}, 1000), Pass: make(chan struct{})}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", s.Addr)
			if err != nil {
				_ = near.Close()
				continue
			}
			go link.carry(t.Context(), near, far)
			go link.carry(t.Context(), far, near)
		}
	}()
	return link
}

func (l *SlowLink) carry(ctx context.Context, from, to net.Conn) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if bytes.Contains(buffer[:n], []byte(Marker)) {
			l.Held <- struct{}{}
			select {
			case <-l.Pass:
			case <-ctx.Done():
			}
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}
