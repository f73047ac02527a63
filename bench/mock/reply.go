package mock

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	"github.com/go-faster/jx"
)

const chunkHead = `data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1767225600,"model":"echo","choices":[`

type chunks struct {
	w      http.ResponseWriter
	buffer jx.Writer
}

func openStream(w http.ResponseWriter) *chunks {
	w.Header().Set("Content-Type", "text/event-stream")
	out := &chunks{w: w}
	out.delta(`{"role":"assistant","content":`, nil, `}`)
	return out
}

// delta writes a chunk whose delta is the text, as a JSON string, between two pieces of JSON.
func (c *chunks) delta(before string, text []byte, after string) {
	c.buffer.Reset()
	c.buffer.RawStr(chunkHead + `{"index":0,"delta":`)
	c.buffer.RawStr(before)
	c.buffer.ByteStr(text)
	c.buffer.RawStr(after)
	c.buffer.RawStr(",\"finish_reason\":null}]}\n\n")
	_, _ = c.w.Write(c.buffer.Buf) // a reader that has gone cancels the request's context
}

func (c *chunks) flush() { c.w.(http.Flusher).Flush() }

func (c *chunks) toolCall(id, name string, arguments []byte) {
	c.delta(`{"tool_calls":[{"index":0,"id":"`+id+`","type":"function","function":{"name":"`+name+`","arguments":`, arguments, `}}]}`)
}

// end writes the finish reason and the token counts.
func (c *chunks) end(reason string, input, output int) {
	usage := `{"prompt_tokens":` + strconv.Itoa(input) + `,"completion_tokens":` + strconv.Itoa(output) + `,"total_tokens":` + strconv.Itoa(input+output) + `}`
	_, _ = io.WriteString(c.w, chunkHead+`{"index":0,"delta":{},"finish_reason":"`+reason+"\"}]}\n\n"+
		chunkHead+`],"usage":`+usage+"}\n\ndata: [DONE]\n\n")
}

func fail(w http.ResponseWriter, status int, fault map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": fault}) // the client may have gone
}
