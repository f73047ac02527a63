package schema

import "regexp"

var tupleMember = regexp.MustCompile(`/items/([0-9]+)\b`)

// modernize respells, in place, what older drafts of JSON Schema allow and 2020-12 does not. Many MCP
// servers write those drafts, and Anthropic refuses a request with any of it.
func modernize(schema object) {
	delete(schema, "$schema")
	if tuple, isTuple := schema["items"].([]any); isTuple {
		delete(schema, "items")
		if len(tuple) > 0 {
			schema["prefixItems"] = tuple
		}
		if rest := schema["additionalItems"]; rest != nil && rest != false {
			schema["items"] = rest
		}
		delete(schema, "additionalItems")
	}
	if ref, isRef := schema["$ref"].(string); isRef {
		schema["$ref"] = tupleMember.ReplaceAllString(ref, "/prefixItems/$1")
	}
	for exclusive, inclusive := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if flag, isFlag := schema[exclusive].(bool); isFlag {
			delete(schema, exclusive)
			if bound := schema[inclusive]; flag && bound != nil {
				schema[exclusive] = bound
				delete(schema, inclusive)
			}
		}
	}
}
