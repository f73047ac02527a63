package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Env looks up an environment variable, as os.LookupEnv does.
type Env func(name string) (string, bool)

var (
	placeholder = regexp.MustCompile(`\{\{\s*env\.([A-Z_][A-Z0-9_]*)\s*(\|\s*default:\s*'([^']*)'\s*)?\}\}`)
	// nearPlaceholder finds what was meant as one. Left as it is, it would be a guessable key.
	nearPlaceholder = regexp.MustCompile(`(?i)\{\{[^\pL\pN]*env\b`)
)

const placeholderForms = "{{ env.NAME }} or {{ env.NAME | default: 'text' }}, with NAME in capitals"

// expand fills in placeholders once, so a variable's value is never read as a template.
func expand(text string, env Env) (expanded string, missing []string, malformed bool) {
	if !strings.Contains(text, "{{") {
		return text, nil, false
	}
	expanded = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		groups := placeholder.FindStringSubmatch(match)
		name, hasDefault, fallback := groups[1], groups[2] != "", groups[3]
		if value, set := env(name); set {
			return value
		}
		if !hasDefault {
			missing = append(missing, name)
			return match // without it, what is left could pass for another key or pattern
		}
		return fallback
	})
	return expanded, missing, nearPlaceholder.MatchString(placeholder.ReplaceAllLiteralString(text, "_"))
}

// expansion is one pass over the string values of a document.
type expansion struct {
	doc     *document
	env     Env
	missing []string
}

func (d *document) expandTemplates(env Env) error {
	pass := expansion{doc: d, env: env}
	pass.visit(nil, d.root.values)
	if len(pass.missing) == 0 {
		return nil
	}
	slices.Sort(pass.missing)
	return fmt.Errorf("%s: Missing environment variable(s): %s", d.file, strings.Join(slices.Compact(pass.missing), ", "))
}

func (e *expansion) visit(keys []string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = e.visit(append(keys, key), value[key])
		}
	case []any:
		for i, item := range value {
			value[i] = e.visit(keys, item)
		}
	case string:
		expanded, missing, malformed := expand(value, e.env)
		e.missing = append(e.missing, missing...)
		if malformed {
			e.reportMalformed(keys)
		}
		return expanded
	}
	return value
}

func (e *expansion) reportMalformed(keys []string) {
	path := keyPath("", keys...)
	// Prose may well be about some other template language.
	if key := keys[len(keys)-1]; key == "system_prompt" || key == "description" {
		e.doc.warn(path, "something like a template is left as it is; a template is "+placeholderForms)
		return
	}
	e.doc.fail(path, "malformed template; write "+placeholderForms)
}
