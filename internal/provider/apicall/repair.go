package apicall

import (
	"bytes"
	"encoding/json"
	"regexp"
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
func (a *Attempt) usableName(name string) string {
	if a.Offers(name) {
		return name
	}
	if name == "" {
		return "unnamed"
	}
	if bare := afterName.ReplaceAllString(beforeName.ReplaceAllString(name, ""), ""); a.Offers(bare) {
		return bare
	}
	name = provider.ReplaceForbidden(name)
	return name[:min(len(name), provider.MaxNameLength)]
}

// maxMergedCalls bounds the calls that one draft may stand for, since they were not charged as calls.
const maxMergedCalls = 32

func noArguments() []byte { return []byte("{}") }

// objects returns the JSON object that the arguments stand for, or nil if the call must not run. It completes
// nothing and chooses between nothing. There are several only for calls to one tool that came with no
// id and no index to tell them apart.
func (c *Call) objects(mayBeCut bool) [][]byte {
	// The limit may have struck between the name and the arguments.
	if mayBeCut && len(bytes.TrimSpace(c.arguments)) == 0 {
		return nil
	}
	objects := objectsIn(c.arguments)
	// Some servers send all of the arguments so far in each fragment, or in the last one.
	if last := c.arguments[c.lastStart:]; objects == nil && !mayBeCut && c.lastStart > 0 && bytes.HasPrefix(last, c.arguments[:c.firstEnd]) {
		objects = objectsIn(last)
	}
	if len(objects) > 1 && c.ID != "" {
		return nil
	}
	return objects
}

func objectsIn(text []byte) [][]byte {
	// Each pass undoes one encoding as a string.
	for range 3 {
		text = bytes.TrimSpace(text)
		if len(text) == 0 || string(text) == "null" {
			return [][]byte{noArguments()}
		}
		if text[0] == '{' && json.Valid(text) {
			return [][]byte{text}
		}
		var inner string
		if json.Unmarshal(text, &inner) != nil {
			break
		}
		text = []byte(inner)
	}
	return objectsInARow(strings.TrimPrefix(strings.TrimPrefix(string(text), "```"), "json"))
}

// objectsInARow leaves out an empty object that holds the place of the next, an object that comes again,
// and markers at the end.
func objectsInARow(text string) (objects [][]byte) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for len(objects) <= maxMergedCalls {
		rest := text[decoder.InputOffset():]
		var next json.RawMessage
		err := decoder.Decode(&next)
		switch last := len(objects) - 1; {
		case err != nil && templateMarkers.MatchString(rest):
			return objects
		case err != nil, next[0] != '{':
			return nil
		case last >= 0 && (string(objects[last]) == "{}" || bytes.Equal(objects[last], next)):
			objects[last] = next
		case last < 0 || string(next) != "{}":
			objects = append(objects, next)
		}
	}
	return nil
}
