package outbound

import (
	"context"
	"io"
	"net"
)

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialed, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return connection{dialed}, nil
}

// connection lets a request's body write itself, so that the pieces of a long transcript go out in one system call.
// A plain connection would copy them through a new buffer, with a call for each 32 KiB.
type connection struct{ net.Conn }

// ReadFrom is how net/http hands over a body. It limits the body to Content-Length, and afterwards checks the count.
func (c connection) ReadFrom(body io.Reader) (int64, error) {
	if limited, ok := body.(*io.LimitedReader); ok {
		body = limited.R
	}
	return io.Copy(c.Conn, body)
}
