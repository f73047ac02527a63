package schema

import (
	"reflect"
	"slices"
)

// flattenRoot folds a reference or alternatives at a schema's root into its properties, since APIs
// take none there. The result may allow more than the original did, and the tool has the last word.
func flattenRoot(root object) error {
	f := flattening{root: root, versions: map[string][]any{}, followed: map[string]bool{"#": true}}
	if err := f.add(root, true); err != nil {
		return err
	}
	for _, keyword := range slices.Concat(combinators, []string{"$ref", "not", "enum", "const", "required"}) {
		delete(root, keyword)
	}

	properties := object{}
	for name, versions := range f.versions {
		properties[name] = versions[0]
		if len(versions) > 1 {
			properties[name] = object{"anyOf": versions}
		}
	}
	root["properties"] = properties

	var required []any
	for _, value := range f.required {
		if name, _ := value.(string); f.versions[name] != nil {
			required = append(required, name)
			delete(f.versions, name) // so that it is listed once
		}
	}
	if len(required) > 0 {
		root["required"] = required
	}
	return nil
}

type flattening struct {
	root object
	// versions holds the schemas that the branches give each property.
	versions map[string][]any
	required []any
	followed map[string]bool
}

// add takes in a branch. A binding one applies to every call, so what it requires stays required.
func (f *flattening) add(branch object, binding bool) error {
	for name, schema := range propertiesOf(branch) {
		versions := f.versions[name]
		if schema != false && (versions == nil || !reflect.DeepEqual(versions[len(versions)-1], schema)) {
			f.versions[name] = append(versions, schema)
		}
	}
	if names, isList := branch["required"].([]any); isList && binding {
		f.required = append(f.required, names...)
	}
	if ref, isRef := branch["$ref"].(string); isRef && !f.followed[ref] {
		f.followed[ref] = true
		referred := resolve(f.root, ref)
		if referred == nil {
			return danglingError(ref)
		}
		if err := f.add(referred, binding); err != nil {
			return err
		}
	}
	for _, keyword := range combinators {
		for _, value := range listOf(branch[keyword]) {
			inner, _ := value.(object)
			if err := f.add(inner, binding && keyword == "allOf"); err != nil {
				return err
			}
		}
	}
	return nil
}
