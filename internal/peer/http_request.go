package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
)

const (
	// rpcID can be constant because each request has an HTTP exchange to itself.
	rpcID         = `"1"`
	versionHeader = "A2a-Version"
	// unprocessedAttempts bounds how often a send is offered to a server that turns it away unread.
	unprocessedAttempts = 3
)

var versions = [...][]string{{"1.0"}, {"0.3"}}

// open makes a request, and returns the response only if its status is a success.
func (b *httpBinding) open(ctx context.Context, header http.Header, op *operation, accept string) (*http.Response, error) {
	verb, target, body := b.encode(op)
	header["Accept"], header[versionHeader] = []string{accept}, versions[b.dialect]
	if len(body) > 0 {
		header["Content-Type"] = []string{"application/json"}
	}
	for attempt := 1; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, verb, target, bytes.NewReader(body))
		if err != nil {
			return nil, unreachable(err)
		}
		if request.Header = header; op.once {
			forbidReplay(request)
		}
		response, err := b.options.Client.Do(request)
		switch {
		case err != nil && unprocessed(err) && attempt < unprocessedAttempts:
			continue
		case err != nil && (unprocessed(err) || neverConnected(err)):
			return nil, unreachable(err)
		case err != nil:
			return nil, broken(err)
		case response.StatusCode >= http.StatusMultipleChoices:
			defer response.Body.Close()
			return nil, refusalIn(response)
		}
		return response, nil
	}
}

// forbidReplay stops net/http from silently repeating a request that may have arrived.
func forbidReplay(request *http.Request) {
	// HTTP/1 repeats a POST that has one of these headers, but looks only for this spelling.
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := request.Header[name]; ok {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	// HTTP/2 repeats any request whose stream is reset with PROTOCOL_ERROR, if it can rewind the body.
	if request.URL.Scheme == "https" {
		request.GetBody = nil
	}
}

// unprocessed reports HTTP/2's two promises that a request was not acted on. A proxy that recycles
// its connections makes them routinely. net/http exports neither, and if its wording changes a
// send merely fails.
func unprocessed(err error) bool {
	text := detailOf(err)
	return strings.Contains(text, "cannot retry err") &&
		(strings.Contains(text, "graceful shutdown GOAWAY") || strings.Contains(text, "REFUSED_STREAM"))
}

func neverConnected(err error) bool {
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Op == "dial" || operation.Op == "proxyconnect"
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch)
}
