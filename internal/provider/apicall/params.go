package apicall

import (
	"errors"
	"fmt"
	"maps"
	"strings"
)

// Params are the fields of a request body that are the same on every call.
type Params map[string]any

// With lays additional_params over the fields, merging tables key by key. The reserved keys are
// those that the gateway must write itself.
func (p Params) With(additional map[string]any, reserved ...string) (Params, error) {
	for _, key := range reserved {
		if _, set := additional[key]; set {
			return nil, fmt.Errorf("additional_params cannot set %q, which the gateway controls", key)
		}
	}
	return overlay(p, additional), nil
}

func overlay(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		if table, ok := value.(map[string]any); ok {
			under, _ := merged[key].(map[string]any)
			value = overlay(under, table)
		}
		merged[key] = value
	}
	return merged
}

// Without returns the fields but for some.
func (p Params) Without(keys ...string) Params {
	rest := maps.Clone(p)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// RefuseQuery checks the base URL of an API whose SDK would drop a query.
func RefuseQuery(baseURL string) error {
	if strings.Contains(baseURL, "?") {
		return errors.New("base_url cannot have a query")
	}
	return nil
}
