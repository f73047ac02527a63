package outbound

import (
	"context"
	"io"
	"net"
	"sync"
)

// bodyBuffer holds a transcript of some twenty rounds.
type bodyBuffer [256 << 10]byte

var bodyBuffers = sync.Pool{New: func() any { return new(bodyBuffer) }}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialed, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return connection{dialed}, nil
}

// connection sends request bodies in large writes. A plain one makes a new buffer for each body, and a system call
// for each 32 KiB.
type connection struct{ net.Conn }

// ReadFrom is how net/http hands over a body.
func (c connection) ReadFrom(body io.Reader) (int64, error) {
	buffer := bodyBuffers.Get().(*bodyBuffer)
	defer bodyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:]) // with its own ReadFrom it would not use the buffer
}
