package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/wire"
)

// resultOf puts a tool's reply into words for the model.
func resultOf(reply *sdk.CallToolResult) tools.Result {
	if reply.NeedsInput() {
		return tools.Result{Text: "The tool asked for more input, which this gateway cannot give.", IsError: true}
	}
	var lines []string
	for _, content := range reply.Content {
		lines = append(lines, describe(content))
	}
	structured, _ := json.Marshal(reply.StructuredContent) // it was decoded from JSON
	if value := decoded(structured); value != nil && !repeats(lines, value) {
		lines = append(lines, string(structured))
	}
	return tools.Result{Text: strings.Join(lines, "\n"), IsError: reply.IsError}
}

// repeats reports whether the lines say all that a structured result does. The Python SDK wraps a
// value that is not an object as "result", and gives each item of a list a line.
func repeats(lines []string, structured any) bool {
	if slices.ContainsFunc(lines, func(line string) bool { return spells(line, structured) }) {
		return true
	}
	object, _ := structured.(map[string]any)
	value, wrapped := object["result"]
	if !wrapped || len(object) > 1 || len(lines) == 0 {
		return false
	}
	items, _ := value.([]any)
	return repeats(lines, value) || slices.EqualFunc(lines, items, spells)
}

func spells(text string, value any) bool {
	return value == any(text) || json.Valid([]byte(text)) && reflect.DeepEqual(decoded([]byte(text)), value)
}

// decoded takes 1.0 and 1 as the same number, and keeps long ones apart.
func decoded(document []byte) any { return wire.NewReader(wire.V1, document).Any() }

func describe(content sdk.Content) string {
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return fmt.Sprintf("[image: %s, %d bytes]", c.MIMEType, len(c.Data))
	case *sdk.AudioContent:
		return fmt.Sprintf("[audio: %s, %d bytes]", c.MIMEType, len(c.Data))
	case *sdk.ResourceLink:
		return fmt.Sprintf("[link: %s, %s]", c.Name, c.URI)
	case *sdk.EmbeddedResource:
		if r := c.Resource; r != nil && r.Blob != nil {
			return fmt.Sprintf("[resource: %s, %s, %d bytes]", r.URI, r.MIMEType, len(r.Blob))
		} else if r != nil {
			return r.Text
		}
	}
	return "[content that is not text]"
}

// codeRejected is what the SDK wraps a failure of HTTP in, as if the server had sent it.
const codeRejected = -32005

// callFailure tells the model of a call that may have reached the server and has no result.
func (s *source) callFailure(err error, header http.Header) string {
	const doubt = " The tool may have run, and the call was not sent again."
	if errors.Is(err, errTimeout) {
		return fmt.Sprintf("The call timed out after %s.", s.cfg.Timeout) + doubt
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code != codeRejected {
		return s.redact(refusal.Message, header)
	}
	// The SDK reports a reply that is too large as a broken connection.
	return fmt.Sprintf("The tool server %q failed before it replied, or its reply was over the limit of %d bytes.",
		s.cfg.Name, s.pool.options.MaxReplyBytes) + doubt
}

var urlsAndSessionIDs = regexp.MustCompile(`https?://[^\s"]+|\(session ID: [^)]*\)`)

// redact cleans an error's text. URLs can hold keys, and servers quote the credentials that they refuse.
func (s *source) redact(text string, header http.Header) string {
	const mask, shortestSecret = "[redacted]", 8
	values := slices.Collect(maps.Values(s.cfg.Env))
	for _, headerValues := range header {
		values = append(values, headerValues...)
	}
	for _, value := range values {
		for word := range strings.FieldsSeq(value) {
			if len(word) >= shortestSecret {
				text = strings.ReplaceAll(text, word, mask)
			}
		}
	}
	return urlsAndSessionIDs.ReplaceAllString(text, mask)
}
