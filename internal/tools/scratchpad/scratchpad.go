// Package scratchpad holds the tools with which a model reads a result too large for its window.
// Each is a pure function of a text: the caller keeps the files.
package scratchpad

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aura-gateway/aura/internal/tools"
)

// Tool is one way to read a file.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	// Read answers in valid UTF-8 of at most maxBytes. Below 600, there may be no room for advice.
	Read func(text string, arguments json.RawMessage, maxBytes int) tools.Result
}

// Tools are Aura's eight, in a fixed order. The definitions are terse because they must fit a
// 4,096-token window; results explain the optional arguments when they are needed.
var Tools = []Tool{
	define("head", "First lines of a scratchpad file", head, "lines?"),
	define("slice", "Lines start to end, from 1", slice, "start", "end?", "column?"),
	define("grep", "Find a regex in a scratchpad file", grep, "pattern", "context?", "start?", "column?"),
	define("schema", "Outline JSON or Markdown", schema, "max_depth?"),
	define("item_schema", "Keys of an array's items", itemSchema, "path?", "offset?", "limit?"),
	define("get_in", "JSON value at a path like a.0.b", getIn, "path", "offset?", "limit?", "column?"),
	define("iterate_over", "Fields a,b.c of each array item", iterateOver, "path?", "fields", "offset?"),
	define("read", "A whole scratchpad file", read),
}

// call is one use of a tool.
type call struct {
	*arguments
	tool     string
	text     string
	maxBytes int
}

// define makes a tool that takes a file and the parameters, of which those ending in ? are optional.
func define(name, description string, run func(*call) (string, *problem), parameters ...string) Tool {
	var properties, required []string
	for _, parameter := range slices.Concat([]string{"file"}, parameters) {
		key, optional := strings.CutSuffix(parameter, "?")
		kind := "integer"
		if slices.Contains([]string{"file", "pattern", "path", "fields"}, key) {
			kind = "string"
		}
		properties = append(properties, fmt.Sprintf(`%q:{"type":%q}`, key, kind))
		if !optional {
			required = append(required, strconv.Quote(key))
		}
	}
	return Tool{
		Name:        name,
		Description: description,
		Schema: fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`,
			strings.Join(properties, ","), strings.Join(required, ",")),
		Read: func(text string, raw json.RawMessage, maxBytes int) tools.Result {
			answer, failure := run(&call{arguments: parseArguments(raw), tool: name, text: clean(text), maxBytes: maxBytes})
			if failure != nil {
				answer = failure.within(maxBytes)
			}
			return tools.Result{Text: prefix(answer, maxBytes), IsError: failure != nil}
		},
	}
}

// File returns the name of the file that a call asks for, or "".
func File(arguments json.RawMessage) string {
	return strings.TrimSpace(parseArguments(arguments).word("file"))
}

// Describe gives a text's format, its size, and its lines as the tools number them.
func Describe(text string) string {
	size := byteSize(len(text))
	text = clean(text)
	root, format := parse(text)
	lines := countLines(text)
	switch {
	case format == formatJSON:
		lines = height(root.Raw)
	case format == formatText && isMarkdown(text):
		format = "Markdown"
	}
	return fmt.Sprintf("%s, %s, %s", format, size, counted(lines, "line"))
}

func byteSize(size int) string {
	switch {
	case size < 1000:
		return counted(size, "byte")
	case size < 999_950:
		return fmt.Sprintf("%.1f KB", float64(size)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(size)/1e6)
}

// counted writes "1 line" or "40,113 lines".
func counted(count int, noun string) string {
	digits := strconv.Itoa(count)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if count != 1 {
		noun += "s"
	}
	return digits + " " + noun
}
