package schema

import (
	"encoding/json"
	"maps"
	"slices"
)

// No more references are followed once they have added inlinedBytes, since a schema could double with each level.
const inlinedBytes = 64 << 10

// Plain is the Rule that spells a schema without $ref, allOf, oneOf and const. Ollama drops those, and
// would show the model an argument with no shape.
func Plain(root map[string]any) map[string]any {
	return (&inlining{root: root, open: map[string]bool{"#": true}, room: inlinedBytes}).plain(root)
}

type inlining struct {
	root object
	// open holds the references that are being written out.
	open map[string]bool
	room int
}

func (in *inlining) plain(schema object) object {
	result := object{}
	if ref, isRef := schema["$ref"].(string); isRef {
		result = in.follow(ref)
	}
	for _, branch := range listOf(schema["allOf"]) {
		inner, _ := branch.(object)
		mergeSchema(result, in.plain(inner))
	}
	own := object{}
	// In order, so that the same references are left out each time the room runs out.
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		switch value := schema[keyword]; keyword {
		case "$ref", "allOf", "$defs", "definitions":
		case "const": // it sorts before enum
			own["enum"] = []any{value}
		case "enum":
			if own["enum"] == nil {
				own["enum"] = value
			}
		case "oneOf":
			if own["anyOf"] == nil {
				own["anyOf"] = in.within(keyword, value)
			}
		default:
			own[keyword] = in.within(keyword, value)
		}
	}
	mergeSchema(result, own)
	return result
}

// follow gives only the type of a schema that is recursive or does not fit.
func (in *inlining) follow(ref string) object {
	referred := resolve(in.root, ref)
	if in.open[ref] || in.room <= 0 {
		if types := len(listOf(referred["type"])); types == 0 || types > len(knownTypes) {
			return object{}
		}
		return object{"type": referred["type"]}
	}
	encoded, _ := json.Marshal(referred) // it was decoded from JSON
	in.room -= len(encoded)
	in.open[ref] = true
	defer delete(in.open, ref)
	return in.plain(referred)
}

// within makes plain the schemas that a keyword holds.
func (in *inlining) within(keyword string, value any) any {
	if members, isObject := value.(object); isObject && slices.Contains(schemaMaps, keyword) {
		plain := object{}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			plain[name] = in.schemas(members[name])
		}
		return plain
	}
	if slices.Contains(schemaValues, keyword) || keyword == "additionalProperties" {
		return in.schemas(value)
	}
	return value
}

func (in *inlining) schemas(value any) any {
	switch value := value.(type) {
	case object:
		return in.plain(value)
	case []any:
		plain := make([]any, len(value))
		for i := range value {
			plain[i] = in.schemas(value[i])
		}
		return plain
	}
	return value
}

// mergeSchema joins properties, items and required names, and otherwise lets more have the last word.
func mergeSchema(into, more object) {
	for keyword, value := range more {
		switch {
		case into[keyword] == nil:
			into[keyword] = value
		case keyword == "properties":
			properties := propertiesOf(into)
			for name, property := range propertiesOf(more) {
				properties[name] = merged(properties[name], property)
			}
		case keyword == "items":
			into[keyword] = merged(into[keyword], value)
		case keyword == "required":
			into[keyword] = joinNames(into[keyword], value)
		default:
			into[keyword] = value
		}
	}
}

func merged(first, second any) any {
	into, isObject := first.(object)
	more, bothAre := second.(object)
	if !isObject || !bothAre {
		return second
	}
	mergeSchema(into, more)
	return into
}

func joinNames(first, second any) []any {
	joined, seen := []any{}, map[string]bool{}
	for _, value := range slices.Concat(listOf(first), listOf(second)) {
		if name, isName := value.(string); isName && !seen[name] {
			joined, seen[name] = append(joined, name), true
		}
	}
	return joined
}
