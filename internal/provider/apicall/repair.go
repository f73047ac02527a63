package apicall

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/provider"
)

var (
	// A server that parses a chat template badly leaves parts of it around a name, as in
	// "functions.lookup:0" and "lookup<|channel|>commentary".
	beforeName = regexp.MustCompile(`^(\s|<function=|<[^<>]*>|\[TOOL_CALLS\]|to=|(functions?|tools?|default_api)[.:])+`)
	afterName  = regexp.MustCompile(`(?s)(:\d+)?([\s<>\[({].*)?$`)
	// templateMarkers matches what the same fault leaves after the arguments.
	templateMarkers = regexp.MustCompile("^(\\s|```|<[^<>]*>)*$")
)

// usableName returns a name that every API accepts. It takes markers off a name only where that
// leaves the exact name of a tool, so it never guesses which tool was meant.
func usableName(name string, tools []provider.Tool) string {
	offered := func(name string) bool {
		return slices.ContainsFunc(tools, func(tool provider.Tool) bool { return tool.Name == name })
	}
	if offered(name) {
		return name
	}
	if name == "" {
		return "unnamed"
	}
	if bare := afterName.ReplaceAllString(beforeName.ReplaceAllString(name, ""), ""); offered(bare) {
		return bare
	}
	name = provider.ReplaceForbidden(name)
	return name[:min(len(name), provider.MaxNameLength)]
}

// argumentsIn finds the one JSON object that a call's arguments stand for. It completes nothing and
// chooses between nothing: a call that is cut short or ambiguous must not run.
func argumentsIn(text []byte) (object []byte, found bool) {
	// Each pass undoes one encoding as a string.
	for range 3 {
		text = bytes.TrimSpace(text)
		if len(text) == 0 || string(text) == "null" {
			return []byte("{}"), true
		}
		if text[0] == '{' && json.Valid(text) {
			return text, true
		}
		var inner string
		if json.Unmarshal(text, &inner) != nil {
			break
		}
		text = []byte(inner)
	}
	return repeatedObject(strings.TrimPrefix(strings.TrimPrefix(string(text), "```"), "json"))
}

// repeatedObject reads an object that may follow an empty one, come again whole, or have markers
// after it. Servers stream each of these.
func repeatedObject(text string) (object []byte, found bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		rest := text[decoder.InputOffset():]
		var next json.RawMessage
		if decoder.Decode(&next) != nil {
			return object, object != nil && templateMarkers.MatchString(rest)
		}
		if next[0] != '{' || object != nil && string(object) != "{}" && !bytes.Equal(object, next) {
			return nil, false
		}
		object = next
	}
}
