package console_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// proxy stands between the browser and a gateway, and can fail as a real one does.
type proxy struct {
	*httptest.Server
	target atomic.Pointer[url.URL]
	// down answers 503. mute passes a message on, and answers 502 once it has been dealt with.
	down, mute atomic.Bool
	// resumedFrom is the Last-Event-ID of the latest subscription that was passed on.
	resumedFrom atomic.Value
	// beforeListing, if it is set, is called between the gateway's making a list of tasks and its delivery.
	beforeListing atomic.Pointer[func()]
	interceptor   atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// intercept lets handle answer in the gateway's place. It reports whether it did.
func (p *proxy) intercept(handle func(http.ResponseWriter, *http.Request) bool) {
	p.interceptor.Store(&handle)
}

// refuseLists keeps the console from catching up by itself.
func refuseLists(w http.ResponseWriter, r *http.Request) bool {
	if r.URL.Path == "/a2a/v1/tasks" {
		w.WriteHeader(http.StatusBadGateway)
	}
	return r.URL.Path == "/a2a/v1/tasks"
}

// revoke refuses a key as the gateway would once it had left the tenants file.
func (p *proxy) revoke(key string) {
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isRevoked := r.Header.Get("Authorization") == "Bearer "+key
		if isRevoked {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return isRevoked
	})
}

func (p *proxy) cut() {
	p.down.Store(true)
	p.CloseClientConnections()
}

func (p *proxy) forwardTo(t *testing.T, origin string) {
	t.Helper()
	target, err := url.Parse(origin)
	if err != nil {
		t.Fatal(err)
	}
	p.target.Store(target)
}

func startProxy(t *testing.T, origin string) *proxy {
	t.Helper()
	p := &proxy{}
	p.forwardTo(t, origin)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(p.target.Load()) }}
	forward.ModifyResponse = func(response *http.Response) error {
		if hold := p.beforeListing.Load(); hold != nil && response.Request.URL.Path == "/a2a/v1/tasks" {
			(*hold)()
		}
		return nil
	}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise an early answer closes the request's body while the proxy still reads it, which cuts the stream.
		body, _ := io.ReadAll(r.Body) // it fails only if the browser has gone
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch handle := p.interceptor.Load(); {
		case handle != nil && (*handle)(w, r):
		case p.down.Load():
			http.Error(w, "<h1>No upstream</h1>", http.StatusServiceUnavailable)
		case p.mute.Load() && r.Method == http.MethodPost:
			forward.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		default:
			if strings.HasSuffix(r.URL.Path, ":subscribe") {
				p.resumedFrom.Store(r.Header.Get("Last-Event-ID"))
			}
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		p.cut() // Close waits for open streams
		p.Close()
	})
	return p
}
