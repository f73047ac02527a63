package peer

import (
	"cmp"
	"net"
	"net/url"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // a peer may compress its replies
)

// grpcConnection is opened on first use. Once retired it is closed whenever no call is using it,
// so a turn that outlives a reload of its agent still works and leaves nothing behind.
type grpcConnection struct {
	location      *url.URL
	maxReplyBytes int

	mu      sync.Mutex
	conn    *grpc.ClientConn
	users   int
	retired bool
}

func (c *grpcConnection) acquire() (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil {
		conn, err := c.open()
		if err != nil {
			return nil, err
		}
		c.conn = conn
	}
	c.users++
	return c.conn, nil
}

func (c *grpcConnection) open() (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if c.location.Scheme == "https" {
		security = credentials.NewTLS(nil)
	}
	// Calls fail at once between attempts to connect, and the default gap grows to two minutes.
	redial := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 10 * time.Second}
	redial.Backoff.BaseDelay, redial.Backoff.MaxDelay = 100*time.Millisecond, 2*time.Second
	return grpc.NewClient("dns:///"+hostPort(c.location),
		grpc.WithTransportCredentials(security),
		grpc.WithConnectParams(redial),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(c.maxReplyBytes)),
		// gRPC still retries a call that the server's application never saw, which is safe.
		grpc.WithDisableRetry(),
		grpc.WithDisableServiceConfig(),
	)
}

func (c *grpcConnection) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users--
	c.closeIfDoneLocked()
}

func (c *grpcConnection) retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
	c.closeIfDoneLocked()
}

func (c *grpcConnection) closeIfDoneLocked() {
	if c.retired && c.users == 0 && c.conn != nil {
		_ = c.conn.Close() // fails only when closed twice
		c.conn = nil
	}
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func hostPort(location *url.URL) string {
	return net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), defaultPorts[location.Scheme]))
}
