package apicall

import (
	"bufio"
	"bytes"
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

// ReadDocument returns the body of a server that answered with one JSON object in place of a stream, and
// closes it. For any other response it returns nil, and the body is still to be read.
func (a *Attempt) ReadDocument(response *http.Response) []byte {
	if !strings.Contains(response.Header.Get("Content-Type"), "json") {
		return nil
	}
	// Streams are given that type too.
	reader := bufio.NewReader(response.Body)
	if start, _ := reader.Peek(1); !bytes.Equal(start, []byte("{")) {
		response.Body = struct {
			io.Reader
			io.Closer
		}{reader, response.Body}
		return nil
	}
	defer response.Body.Close()
	document, _ := io.ReadAll(reader) // the body is bounded, and reports its failures to the attempt
	return document
}
