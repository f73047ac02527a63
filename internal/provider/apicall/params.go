package apicall

import (
	"encoding/json"
	"fmt"
	"maps"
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
	if _, err := json.Marshal(additional); err != nil {
		return nil, fmt.Errorf("additional_params cannot be sent as JSON: %w", err)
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
