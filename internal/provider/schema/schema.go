// Package schema rewrites tools' JSON Schemas into forms that model APIs accept.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// Clean returns a tool's schema in a form that model APIs accept, since one bad schema makes
// them refuse the whole request. The root always becomes an object with properties; thorough
// repairs the rest too. Optional arguments stay optional.
func Clean(encoded json.RawMessage, thorough bool) (json.RawMessage, error) {
	root := object{}
	if len(encoded) > 0 {
		value, err := decode(encoded)
		if err != nil {
			return nil, fmt.Errorf("its schema is not JSON: %w", err)
		}
		if given, isObject := value.(object); isObject {
			root = given
		} else if value != nil && value != true {
			return nil, errNotAnObject
		}
	}
	if root["type"] != nil && !allows(root, "object") {
		return nil, errNotAnObject
	}
	if thorough {
		if err := flattenRoot(root); err != nil {
			return nil, err
		}
		var refs []string
		if err := repair(root, &refs); err != nil {
			return nil, err
		}
		// Only now, since a repair can move or remove what a reference points to.
		for _, ref := range refs {
			if resolve(root, ref) == nil {
				return nil, danglingError(ref)
			}
		}
	}
	root["type"], root["properties"] = "object", propertiesOf(root)
	return json.Marshal(root)
}

// decode keeps numbers as they were written.
func decode(encoded []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

var errNotAnObject = errors.New("its schema does not describe an object")

func danglingError(ref string) error {
	return fmt.Errorf("its schema refers to %q, which it does not hold", ref)
}

// The keywords that hold schemas: by name, and as one schema or a list of them.
var (
	schemaMaps   = []string{"properties", "patternProperties", "$defs", "definitions"}
	combinators  = []string{"allOf", "anyOf", "oneOf"}
	schemaValues = slices.Concat(combinators, []string{"items", "prefixItems", "not", "if", "then", "else"})
	knownTypes   = []any{"object", "array", "string", "number", "integer", "boolean", "null"}
)

// repair mends a schema and all that it holds, in place, and adds their references to refs.
func repair(schema object, refs *[]string) error {
	modernize(schema)
	if ref, isRef := schema["$ref"].(string); isRef {
		*refs = append(*refs, ref)
	}
	for _, name := range listOf(schema["type"]) {
		if !slices.Contains(knownTypes, name) {
			return fmt.Errorf("its schema has the unknown type %v", name)
		}
	}
	if _, isList := schema["required"].([]any); !isList {
		delete(schema, "required")
	}
	if allows(schema, "object") {
		schema["properties"] = propertiesOf(schema)
	}
	if allows(schema, "array") && schema["items"] == nil {
		schema["items"] = object{}
	}

	var children []any
	for _, keyword := range schemaMaps {
		members, _ := schema[keyword].(object)
		for name, member := range members {
			if member == false && keyword == "properties" { // no value is allowed, so it is not offered
				delete(members, name)
				continue
			}
			members[name] = asObject(member)
			children = append(children, members[name])
		}
	}
	for _, keyword := range schemaValues {
		switch value := schema[keyword].(type) {
		case []any:
			for i := range value {
				value[i] = asObject(value[i])
			}
		case bool:
			schema[keyword] = asObject(value)
		}
		children = append(children, listOf(schema[keyword])...)
	}
	if additional, isSchema := schema["additionalProperties"].(object); isSchema {
		children = append(children, additional)
	}
	for _, child := range children {
		childSchema, isSchema := child.(object)
		if !isSchema {
			return fmt.Errorf("its schema has %v where a schema belongs", child)
		}
		if err := repair(childSchema, refs); err != nil {
			return err
		}
	}
	return nil
}

// resolve follows a JSON Pointer within the schema. It returns nil for any other reference.
func resolve(root object, ref string) object {
	pointer, err := url.PathUnescape(ref)
	tokens := strings.Split(pointer, "/")
	if err != nil || tokens[0] != "#" {
		return nil
	}
	var at any = root
	for _, token := range tokens[1:] {
		if list, isList := at.([]any); isList {
			index, err := strconv.Atoi(token)
			if err != nil || index < 0 || index >= len(list) {
				return nil
			}
			at = list[index]
			continue
		}
		members, _ := at.(object)
		at = members[pointerEscapes.Replace(token)]
	}
	schema, _ := asObject(at).(object)
	return schema
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// asObject spells a boolean schema as an object.
func asObject(schema any) any {
	switch schema {
	case true:
		return object{}
	case false:
		return object{"not": object{}}
	}
	return schema
}

func allows(schema object, typeName string) bool {
	return slices.Contains(listOf(schema["type"]), any(typeName))
}

// listOf reads a keyword that takes one value or a list.
func listOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

func propertiesOf(schema object) object {
	if properties, isObject := schema["properties"].(object); isObject {
		return properties
	}
	return object{}
}
