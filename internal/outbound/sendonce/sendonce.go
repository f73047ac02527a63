// Package sendonce sends an HTTP request that must not arrive twice, which net/http would at times
// repeat without a word.
package sendonce

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// attempts bounds how often a request is offered to a server that turns it away unread.
const attempts = 3

// Do sends the request, and again only if the server promises that it was not acted on. It modifies
// the request.
func Do(send func(*http.Request) (*http.Response, error), request *http.Request) (*http.Response, error) {
	// HTTP/1 repeats a POST that has one of these headers, but looks only for this spelling.
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := request.Header[name]; ok {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	// HTTP/2 repeats any request whose stream is reset with PROTOCOL_ERROR, if it can rewind the body.
	rewind := request.GetBody
	if request.URL.Scheme == "https" {
		request.GetBody = nil
	}
	for attempt := 1; ; attempt++ {
		response, err := send(request)
		if err == nil || !Unprocessed(err) || attempt == attempts || rewind == nil {
			return response, err
		}
		request = request.Clone(request.Context()) // the transport may still hold the last one
		request.Body, err = rewind()
		if err != nil {
			return nil, err
		}
	}
}

// Unprocessed reports HTTP/2's two promises that a request was not acted on. A proxy that recycles
// its connections makes them routinely. net/http exports neither, and if its wording changes a
// request merely fails.
func Unprocessed(err error) bool {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	text := err.Error()
	return strings.Contains(text, "cannot retry err") &&
		(strings.Contains(text, "graceful shutdown GOAWAY") || strings.Contains(text, "REFUSED_STREAM"))
}
