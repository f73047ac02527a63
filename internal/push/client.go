package push

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"

	"github.com/aura-gateway/aura/internal/outbound"
)

// callKey holds the context of the delivery that a dial is for. net/http hides it, so that a dial or a
// handshake outlives its request, and receivers that hang in either could then hold any number of connections.
type callKey struct{}

func withCall(ctx context.Context) context.Context { return context.WithValue(ctx, callKey{}, ctx) }

// newClient returns a client that has one connection for each delivery in flight, and maxIdle more. It speaks
// only HTTP/1.1, since nothing bounds idle HTTP/2 connections and callers choose the hosts.
func newClient(guard *Guard, maxIdle int) *http.Client {
	client := outbound.NewClient()
	transport := client.Transport.(*http.Transport)
	transport.Proxy = nil // a proxy would hide the real address from the guard
	transport.MaxIdleConns, transport.ForceAttemptHTTP2, transport.HTTP2 = maxIdle, false, nil
	transport.TLSClientConfig = &tls.Config{}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		return guard.dial(ctx.Value(callKey{}).(context.Context), network, address)
	}
	transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, err := transport.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		config := transport.TLSClientConfig.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address) // the guard has split it already
		secure := tls.Client(plain, config)
		if err := secure.HandshakeContext(ctx.Value(callKey{}).(context.Context)); err != nil {
			_ = plain.Close()
			return nil, err
		}
		return secure, nil
	}
	return client
}
