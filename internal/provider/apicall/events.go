package apicall

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/aura-gateway/aura/internal/sse"
)

// ReadEvents hands the data of each server-sent event to handle, until handle says that it was
// the last. It reports whether that happened before the stream ended, and closes the response.
func (a *Attempt) ReadEvents(response *http.Response, handle func(data []byte) (last bool, err error)) (bool, error) {
	defer response.Body.Close()
	events := sse.NewReader(response.Body, a.watch.maxEventBytes())
	for {
		event, readErr := events.Next()
		if len(event.Error) > 0 {
			return false, StreamFault(event.Error)
		}
		if len(event.Data) > 0 {
			last, err := handle(event.Data)
			// An event that was cut in half is not the server's bad JSON.
			if err != nil && (readErr == nil || asFault(err).Kind != Unreadable) {
				return false, err
			}
			if last {
				a.Drain(response)
				return true, nil
			}
		}
		switch {
		case readErr == nil:
		case errors.Is(readErr, sse.ErrTooLarge):
			return false, eventTooLarge()
		case !errors.Is(readErr, io.EOF) && !a.watch.begun && strings.Contains(response.Header.Get("Content-Type"), "json"):
			return false, Unreadable.Because("the server answered with one JSON document, not a stream")
		default:
			return false, nil
		}
	}
}
