package task

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// maxValueDepth is far beyond any real data, and well within what a stored log can be read back with.
const maxValueDepth = 1000

var errEndless = errors.New("data or metadata contains itself, or is nested too deeply")

// CheckValues refuses data and metadata that would overflow the stack of whoever measures or encodes them, which
// no recover can catch. It calls their MarshalJSON methods, so one that panics does so here, before anyone reads it.
func CheckValues(parts a2a.ContentParts, metadata ...map[string]any) error {
	for _, part := range parts {
		if !finite(part.Data(), 0) || !finite(part.Metadata, 0) {
			return errEndless
		}
	}
	for _, members := range metadata {
		if !finite(members, 0) {
			return errEndless
		}
	}
	return nil
}

func finite(value any, depth int) bool {
	if depth > maxValueDepth {
		return false
	}
	switch value := value.(type) {
	case nil, string, bool, float64, int, int64, json.Number:
	case []any:
		for _, element := range value {
			if !finite(element, depth+1) {
				return false
			}
		}
	case map[string]any:
		for _, member := range value {
			if !finite(member, depth+1) {
				return false
			}
		}
	default: // any other value that JSON cannot hold is written as null
		_, err := json.Marshal(value)
		unsupported, ok := errors.AsType[*json.UnsupportedValueError](err)
		return !ok || !strings.Contains(unsupported.Str, "cycle")
	}
	return true
}
