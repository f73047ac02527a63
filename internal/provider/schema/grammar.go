package schema

import (
	"encoding/json"
	"fmt"
	"strings"
)

// constraints are the keywords that narrow a value and do not shape it. A server that compiles schemas
// into a grammar fails on some values of each, such as a large maxLength or a pattern with \d.
var constraints = []string{
	"pattern", "format", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
}

// Anchored is the Rule that moves a pattern without ^ and $ into the description. For one such pattern,
// llama.cpp and the servers built on it refuse the whole request.
func Anchored(root map[string]any) map[string]any {
	walk(root, func(schema object) {
		if pattern, isText := schema["pattern"].(string); isText && (!strings.HasPrefix(pattern, "^") || !strings.HasSuffix(pattern, "$")) {
			describe(schema, "pattern")
		}
	})
	return root
}

// Loose is the Rule for a server that has refused a schema. It is Plain, with each constraint moved into
// the description and no conditions. The model still reads the constraints, and the tool enforces them.
func Loose(root map[string]any) map[string]any {
	root = Plain(root)
	walk(root, func(schema object) {
		describe(schema, constraints...)
		for _, keyword := range []string{"not", "if", "then", "else", "patternProperties", "propertyNames", "contains", "dependentRequired", "dependentSchemas"} {
			delete(schema, keyword)
		}
		// Older builds of llama.cpp take a schema with no keyword for any value, but not one with only a description.
		if len(schema) > 0 && schema["type"] == nil && schema["enum"] == nil && schema["anyOf"] == nil && schema["properties"] == nil && schema["items"] == nil {
			schema["type"] = []any{"string", "number", "boolean", "object", "array", "null"}
		}
	})
	return root
}

// describe moves keywords into the description.
func describe(schema object, keywords ...string) {
	var notes []string
	for _, keyword := range keywords {
		switch value := schema[keyword].(type) {
		case string, json.Number, bool:
			notes = append(notes, fmt.Sprintf("%s: %v", keyword, value))
		}
		delete(schema, keyword)
	}
	if len(notes) > 0 {
		description, _ := schema["description"].(string)
		schema["description"] = strings.TrimSpace(description + " (" + strings.Join(notes, ", ") + ")")
	}
}

// walk visits a schema and then all that it holds.
func walk(value any, visit func(schema object)) {
	schema, isSchema := value.(object)
	if !isSchema {
		return
	}
	visit(schema)
	for _, keyword := range schemaMaps {
		members, _ := schema[keyword].(object)
		for _, member := range members {
			walk(member, visit)
		}
	}
	for _, keyword := range schemaValues {
		for _, member := range listOf(schema[keyword]) {
			walk(member, visit)
		}
	}
	walk(schema["additionalProperties"], visit)
	walk(schema["propertyNames"], visit)
}
