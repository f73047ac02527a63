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
	// usageGrace is how long the token counts of a failed reply are waited for.
	usageGrace = 5 * time.Second
)

// Client is the HTTP client to give an SDK. It turns every failure into a Fault before the SDK
// sees it, because the SDKs read error bodies without bound, and some drop Retry-After. It takes
// only requests made under the context of an API's Call.
type Client struct {
	HTTP *http.Client
}

// Do sends a request and returns a response that can be streamed.
func (c Client) Do(request *http.Request) (*http.Response, error) {
	watch := request.Context().Value(watchKey{}).(*watch)
	response, err := c.HTTP.Do(request)
	if err != nil {
		// The URL may hold a secret.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		fault := Unreachable.Because(err.Error())
		fault.deadConnection = watch.reused.Load()
		return nil, fault
	}
	contentType := response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || strings.HasPrefix(contentType, "text/html") {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status alone will do
		return nil, responseFault(response, text)
	}
	response.Body = &body{ReadCloser: response.Body, watch: watch}
	return response, nil
}

// RoundTrip is Do, for an SDK that takes only an *http.Client.
func (c Client) RoundTrip(request *http.Request) (*http.Response, error) { return c.Do(request) }

// body bounds what a decoder can buffer for one event. To the decoder every failure is the end
// of the stream, and the attempt reports the real one: SDKs rename read errors, or log them.
type body struct {
	io.ReadCloser
	watch *watch
}

func (b *body) Read(p []byte) (int, error) {
	if b.watch.unparsed.Load() > int64(b.watch.maxEventBytes()) {
		b.watch.broken.Store(eventTooLarge())
		return 0, io.EOF
	}
	n, err := b.ReadCloser.Read(p)
	b.watch.unparsed.Add(int64(n))
	if err == nil {
		return n, nil
	}
	if !errors.Is(err, io.EOF) {
		b.watch.broken.CompareAndSwap(nil, Cut.Because(err.Error()))
	}
	return n, io.EOF
}

func eventTooLarge() *Fault { return TooLarge.Because("one event passed the size limit") }

// Completed says that the reply's last event has come. The API should still read to the end of
// the body, since HTTP/1 reuses a connection only then; the wait for it is now brief.
func (a *Attempt) Completed() { a.watch.allow(drainGrace) }

// Drain is Completed, and does the reading.
func (a *Attempt) Drain(response *http.Response) {
	if response.ProtoMajor == 1 {
		a.Completed()
		_, _ = io.CopyN(io.Discard, response.Body, maxErrorBytes) // the reply is complete either way
	}
}
