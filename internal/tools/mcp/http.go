package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/outbound/bearer"
	"github.com/aura-gateway/aura/internal/outbound/sendonce"
)

const (
	maxRedirects = 5

	mediaJSON   = "application/json"
	mediaEvents = "text/event-stream"
)

var errOtherOrigin = errors.New("the server points to another origin, where our credentials do not go")

// origin makes the HTTP requests to one server, and none to any other.
type origin struct {
	url  *url.URL
	next http.RoundTripper
	// tokens is nil unless the server has oauth or token_file.
	tokens *bearer.Source
}

// newOrigin returns nil for an address that is malformed.
func newOrigin(cfg *config.MCPServer, client *http.Client) *origin {
	location, err := url.Parse(cfg.URL)
	if err != nil {
		return nil
	}
	return &origin{url: location, next: cmp.Or(client.Transport, http.DefaultTransport), tokens: bearer.New(bearer.Config(cfg.Token), client)}
}

func (o *origin) holds(target *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme == "https" {
			return cmp.Or(u.Port(), "443")
		}
		return cmp.Or(u.Port(), "80")
	}
	return target.Scheme == o.url.Scheme && strings.EqualFold(target.Hostname(), o.url.Hostname()) && port(target) == port(o.url)
}

// do sends a request, and again only with a new token after a 401, which says that it was not acted on.
func (o *origin) do(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (response *http.Response, err error) {
	if o.tokens == nil {
		return o.follow(ctx, method, target, header, body)
	}
	noToken := o.tokens.Use(ctx, func(authorization string) bool {
		if response != nil {
			discard(response)
		}
		response, err = o.follow(ctx, method, target, with(header, "Authorization", authorization), body)
		return err == nil && response.StatusCode == http.StatusUnauthorized
	})
	if noToken != nil {
		return nil, fmt.Errorf("%w: %w", errNotSent, noToken)
	}
	return response, err
}

// follow sends a request at most once. It follows only the redirects that keep the method and the body,
// which also say that the request was not acted on.
func (o *origin) follow(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	for range maxRedirects + 1 {
		if !o.holds(target) {
			return nil, errors.Join(errNotSent, errOtherOrigin)
		}
		response, err := sendonce.Do(o.next.RoundTrip, o.newRequest(ctx, method, target, header, body))
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			return nil, fmt.Errorf("%w: %w", errNotSent, err)
		}
		if err != nil || response.StatusCode != http.StatusTemporaryRedirect && response.StatusCode != http.StatusPermanentRedirect {
			return response, err
		}
		discard(response)
		location := response.Header.Get("Location")
		target, err = target.Parse(location)
		if err != nil || location == "" {
			return nil, fmt.Errorf("%w: it redirects to no valid address", errNotSent)
		}
	}
	return nil, fmt.Errorf("%w: it redirects more than %d times", errNotSent, maxRedirects)
}

func (o *origin) newRequest(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) *http.Request {
	request := (&http.Request{Method: method, URL: target, Host: target.Host, Header: maps.Clone(header)}).WithContext(ctx)
	if body != nil {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	if user := o.url.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request
}

// post sends a message, and returns only a response that is a success. If inSession, the error says
// whether the server has forgotten the session.
func (o *origin) post(ctx context.Context, target *url.URL, header http.Header, body []byte, inSession bool) (*http.Response, error) {
	response, err := o.do(ctx, http.MethodPost, target, header, body)
	if err != nil || succeeded(response) {
		return response, err
	}
	refusal := statusErrorOf(response)
	if inSession && (refusal.status == http.StatusNotFound || refusal.status == http.StatusBadRequest && o.refusesPing(ctx, target, header)) {
		return nil, fmt.Errorf("%w: %w", errSessionGone, refusal)
	}
	return nil, refusal
}

// refusesPing tells the meanings of 400 apart. The specification says 404 for an unknown session, but
// the reference server says 400, and then to a ping as well.
func (o *origin) refusesPing(ctx context.Context, target *url.URL, header http.Header) bool {
	response, err := o.do(ctx, http.MethodPost, target, header, []byte(`{"jsonrpc":"2.0","id":"probe","method":"ping"}`))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusBadRequest
}

// openEvents gets a stream of events.
func (o *origin) openEvents(ctx context.Context, header http.Header, lastEventID string) (*http.Response, error) {
	header = with(header, "Accept", mediaEvents)
	if lastEventID != "" {
		header.Set("Last-Event-ID", lastEventID)
	}
	response, err := o.do(ctx, http.MethodGet, o.url, header, nil)
	switch {
	case err != nil:
		return nil, err
	case !succeeded(response):
		return nil, statusErrorOf(response)
	case mediaType(response) != mediaEvents:
		_ = response.Body.Close()
		return nil, fmt.Errorf("%w: it is %.64q, not a stream of events", errUnreadable, mediaType(response))
	}
	return response, nil
}

// with returns a copy of a header that has one more value. The name must be canonical.
func with(header http.Header, name, value string) http.Header {
	copied := make(http.Header, len(header)+6)
	maps.Copy(copied, header)
	copied[name] = []string{value}
	return copied
}

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

func mediaType(response *http.Response) string {
	name, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// discard reads a short body to its end, which saves the connection. A stream might never end.
func discard(response *http.Response) {
	if mediaType(response) != mediaEvents {
		_, _ = io.CopyN(io.Discard, response.Body, 4096)
	}
	_ = response.Body.Close()
}

// statusErrorOf consumes a response that is not a success.
func statusErrorOf(response *http.Response) *statusError {
	defer response.Body.Close()
	failure := &statusError{status: response.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status says enough without it
	if found, err := parseMessages(body); err == nil && len(found) > 0 && found[0].failure != nil {
		failure.refusal = found[0].refusal()
	}
	return failure
}
