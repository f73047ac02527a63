package apicall

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxErrorBytes = 16 << 10
	// drainGrace is how long the end of a body may trail the reply's last event. After that a
	// new connection is cheaper than the wait.
	drainGrace = 50 * time.Millisecond
)

// Client is the HTTP client to give an SDK. It turns every failure into a Fault before the SDK
// sees it, because the SDKs read error bodies without bound, and some drop Retry-After. It takes
// only requests made under the context of an API's Call.
type Client struct {
	HTTP *http.Client
}

// Do sends a request and returns a response that can be streamed.
func (c Client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.HTTP.Do(request)
	if err != nil {
		// The URL may hold a secret.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, Unreachable.Because(err.Error())
	}
	contentType := response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || strings.HasPrefix(contentType, "text/html") {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status alone will do
		return nil, responseFault(response, text)
	}
	response.Body = &body{ReadCloser: response.Body, watch: request.Context().Value(watchKey{}).(*watch)}
	return response, nil
}

// RoundTrip is Do, for an SDK that takes only an *http.Client.
func (c Client) RoundTrip(request *http.Request) (*http.Response, error) { return c.Do(request) }

// body bounds what a decoder can buffer for one event, and names read errors.
type body struct {
	io.ReadCloser
	watch *watch
	ended bool
}

func (b *body) Read(p []byte) (int, error) {
	// Escapes make an event up to six times the size of its text.
	if b.watch.unparsed.Load() > 6*int64(b.watch.options.MaxReplyBytes)+maxErrorBytes {
		return 0, TooLarge.Because("one event passed the size limit")
	}
	n, err := b.ReadCloser.Read(p)
	b.watch.unparsed.Add(int64(n))
	if err == nil {
		return n, nil
	}
	b.ended = true
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, Cut.Because(err.Error())
}

// Drain reads past a reply's last event to the end of the body, since HTTP/1 reuses a
// connection only then.
func Drain(response *http.Response) {
	if b, ok := response.Body.(*body); ok && !b.ended && response.ProtoMajor == 1 {
		b.watch.allow(drainGrace)
		_, _ = io.CopyN(io.Discard, b, maxErrorBytes) // the reply is complete either way
	}
}
