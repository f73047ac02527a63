package apicall

import (
	"bytes"
	"net/http"

	"github.com/openai/openai-go/v3/packages/ssestream"
)

// ReadEvents hands the data of each server-sent event to handle, until handle says that it was
// the last. It reports whether that happened before the stream ended, and closes the response.
func ReadEvents(response *http.Response, handle func(data []byte) (last bool, err error)) (bool, error) {
	defer response.Body.Close()
	events := ssestream.NewDecoder(response)
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if len(data) == 0 {
			continue
		}
		last, err := handle(data)
		if err != nil {
			return false, err
		}
		if last {
			Drain(response)
			return true, nil
		}
	}
	return false, events.Err()
}
