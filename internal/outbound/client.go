// Package outbound builds the HTTP client for calls to models, tools and peers.
package outbound

import (
	"net/http"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	// net/http keeps two idle connections a host, which makes a busy gateway redial constantly.
	idlePerHost = 1024
	// Every open stream holds these buffers. Larger reads and writes bypass them.
	bufferSize = 2048
)

// NewClient returns a client with no overall timeout, since turns have their own. It never
// follows a redirect, which could carry credentials to another host.
func NewClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         dial,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     50 * time.Second, // below the 60 s of common load balancers
			MaxIdleConnsPerHost: idlePerHost,
			DisableCompression:  true,
			ReadBufferSize:      bufferSize,
			WriteBufferSize:     bufferSize,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
