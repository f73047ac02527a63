package mcp

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// mirror is an argument that a call over HTTP repeats in a header, from protocol 2026-07-28 on.
type mirror struct {
	path   []string
	header string
}

// mirrorsOf finds a schema's x-mcp-header marks. The SDK has left out the tools whose marks are invalid.
func mirrorsOf(schema any, path []string) (found []mirror) {
	object, _ := schema.(map[string]any)
	if name, marked := object["x-mcp-header"].(string); marked {
		found = append(found, mirror{path: slices.Clone(path), header: "Mcp-Param-" + name})
	}
	properties, _ := object["properties"].(map[string]any)
	for name, property := range properties {
		found = append(found, mirrorsOf(property, append(path, name))...)
	}
	return found
}

// withMirrors returns a copy of the header that names the tool and repeats its marked arguments.
func withMirrors(header http.Header, tool string, mirrors []mirror, arguments json.RawMessage) http.Header {
	header = with(header, "Mcp-Name", headerValue(tool))
	if len(mirrors) == 0 {
		return header
	}
	var decoded any
	_ = json.Unmarshal(arguments, &decoded) // arguments that are not JSON are never sent
	for _, m := range mirrors {
		value := decoded
		for _, name := range m.path {
			object, _ := value.(map[string]any)
			value = object[name]
		}
		switch value := value.(type) {
		case string:
			header.Set(m.header, headerValue(value))
		case bool:
			header.Set(m.header, strconv.FormatBool(value))
		case float64:
			header.Set(m.header, strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	return header
}

// headerValue wraps text that a header could not carry, or that looks wrapped already.
func headerValue(text string) string {
	const opening, closing = "=?base64?", "?="
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unprintable || strings.TrimSpace(text) != text || strings.HasPrefix(text, opening) && strings.HasSuffix(text, closing) {
		return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
	}
	return text
}
