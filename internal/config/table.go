package config

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// table reads typed values from one TOML table. Asking for a key is what makes it known. A
// value of the wrong type is reported to the document and read as absent.
type table struct {
	doc  *document
	path string
	// values is nil for a table that the file lacks.
	values map[string]any
	known  map[string]bool
	// refused is set once the table has a problem that makes its other keys beside the point.
	refused bool
}

func (d *document) newTable(path string, values map[string]any) *table {
	t := &table{doc: d, path: path, values: values, known: map[string]bool{}}
	d.tables = append(d.tables, t)
	return t
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// keyPath extends a dotted key.
func keyPath(parent string, keys ...string) string {
	parts := make([]string, 0, 1+len(keys))
	if parent != "" {
		parts = append(parts, parent)
	}
	for _, key := range keys {
		if !bareKey.MatchString(key) {
			key = strconv.Quote(key)
		}
		parts = append(parts, key)
	}
	return strings.Join(parts, ".")
}

func (t *table) fail(key, format string, args ...any) {
	t.doc.fail(keyPath(t.path, key), fmt.Sprintf(format, args...))
}

func (t *table) warn(key, warning string) { t.doc.warn(keyPath(t.path, key), warning) }

func (t *table) present() bool { return t.values != nil }

func (t *table) keys() []string { return slices.Sorted(maps.Keys(t.values)) }

func (t *table) has(key string) bool {
	t.known[key] = true
	_, found := t.values[key]
	return found
}

func (t *table) require(key string) bool {
	if !t.has(key) {
		t.fail(key, "is required")
	}
	return t.has(key)
}

func (t *table) refuseUnknownKeys() {
	for _, key := range t.keys() {
		switch lower := strings.ToLower(key); {
		case t.refused || t.known[key]:
		case t.known[lower]:
			t.fail(key, "unknown key; keys are case-sensitive, so write %s", lower)
		default:
			t.fail(key, "unknown key; this table takes %s", strings.Join(slices.Sorted(maps.Keys(t.known)), ", "))
		}
	}
}

func typedValue[T any](t *table, key, expected string) (value T, ok bool) {
	if !t.has(key) {
		return value, false
	}
	value, ok = t.values[key].(T)
	if !ok {
		t.fail(key, "must be %s", expected)
	}
	return value, ok
}

// typedList returns nil only for a list that is absent or wrong.
func typedList[T any](t *table, key, expected string) []T {
	items, ok := typedValue[[]any](t, key, expected)
	if !ok {
		return nil
	}
	list := make([]T, len(items))
	for i, item := range items {
		list[i], ok = item.(T)
		if !ok {
			t.fail(key, "must be %s", expected)
			return nil
		}
	}
	return list
}

func (t *table) lookupText(key string) (string, bool) {
	return typedValue[string](t, key, "a string in quotes")
}

func (t *table) text(key string) string {
	value, _ := t.lookupText(key)
	return value
}

// word is a required string, without the white space that a paste or a secret file leaves round it.
func (t *table) word(key string) string {
	t.require(key)
	value, ok := t.lookupText(key)
	value = strings.TrimSpace(value)
	if ok && value == "" {
		t.fail(key, "must not be empty")
	}
	return value
}

func (t *table) texts(key string) []string {
	return typedList[string](t, key, `a list of strings, such as ["a", "b"]`)
}

func (t *table) choice(key string, choices ...string) string {
	if !t.has(key) {
		return ""
	}
	value, _ := t.values[key].(string)
	if !slices.Contains(choices, value) {
		t.fail(key, `must be one of "%s"`, strings.Join(choices, `", "`))
		return ""
	}
	return value
}

// kind is the required choice that decides which other keys the table takes.
func (t *table) kind(key string, choices ...string) string {
	value := t.choice(key, choices...)
	if !t.has(key) {
		t.fail(key, `is required: write %s, in lower case, with one of "%s"`, key, strings.Join(choices, `", "`))
	}
	t.refused = value == ""
	return value
}

// flag also takes "true" and "false", which is how Helm and templates write them.
func (t *table) flag(key string, fallback bool) bool {
	if !t.has(key) {
		return fallback
	}
	switch t.values[key] {
	case true, "true":
		return true
	case false, "false":
		return false
	}
	t.fail(key, "must be true or false")
	return fallback
}

// number takes an integer or a float that is finite and not negative.
func (t *table) number(key string) *float64 {
	if !t.has(key) {
		return nil
	}
	value := asFloat(t.values[key])
	if value >= 0 && value <= math.MaxFloat64 {
		return &value
	}
	t.fail(key, "must be a number, 0 or more, without quotes")
	return nil
}

// maxExactInteger is the limit below which a float64 holds every integer.
const maxExactInteger = 1<<53 - 1

// integer also takes a whole float such as 8000.0, which is how Helm writes numbers.
func (t *table) integer(key string, fallback, least, most int64) int64 {
	if !t.has(key) {
		return fallback
	}
	value := asFloat(t.values[key])
	if value != math.Trunc(value) || value < float64(least) || value > float64(most) {
		t.fail(key, "must be a whole number from %d to %d, without quotes", least, most)
		return fallback
	}
	return int64(value)
}

func (t *table) count(key string, fallback, least int) int {
	return int(t.integer(key, int64(fallback), int64(least), math.MaxInt32))
}

func (t *table) timeout(fallback time.Duration) time.Duration {
	return time.Duration(t.count("timeout_secs", int(fallback/time.Second), 1)) * time.Second
}

func asFloat(value any) float64 {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case float64:
		return value
	}
	return math.NaN()
}

// table never returns nil: an absent table reads as an empty one.
func (t *table) table(key string) *table {
	values, _ := typedValue[map[string]any](t, key, "a table")
	return t.doc.newTable(keyPath(t.path, key), values)
}

func (t *table) tableList(key string) []map[string]any {
	return typedList[map[string]any](t, key, "a list of tables")
}
