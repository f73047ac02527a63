package scratchpad

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxSteps bounds a path, since each step is a pass over the value that it enters.
const maxSteps = 64

// miss is where a path stopped.
type miss struct {
	value gjson.Result
	rest  string
	steps int
}

// document returns the file's JSON, or else the problem with it or with the arguments.
func (c *call) document() (gjson.Result, *problem) {
	if c.invalid != nil {
		return gjson.Result{}, c.invalid
	}
	root, format := parse(c.text)
	if format == formatText {
		return root, notJSON("The file is not valid JSON.")
	}
	return root, nil
}

func notJSON(message string) *problem {
	return newProblem("not_json", message, "Search with grep(file, pattern)", "Read with head(file) or slice(file, start, end)")
}

// valueAt returns the value at a path in the file.
func (c *call) valueAt(path string) (gjson.Result, *problem) {
	root, failure := c.document()
	if failure != nil {
		return root, failure
	}
	value, missed := lookUp(root, path)
	if missed == nil {
		return value, nil
	}
	reached := strings.TrimSuffix(path, missed.rest)
	message := fmt.Sprintf("Nothing at '%s'. %s", clip(strings.TrimPrefix(missed.rest, "."), 60), c.contents(reached, missed.value))
	advice := "See the structure with schema(file)"
	switch {
	case missed.steps == maxSteps:
		message = fmt.Sprintf("A path has at most %d steps.", maxSteps)
	case missed.value.IsArray():
		advice = "Use an index from 0, or iterate_over(file, path, fields) for a field of every item"
	}
	return value, newProblem("key_not_found", message, advice)
}

// contents says what the value at a path is, and lists its keys.
func (c *call) contents(path string, value gjson.Result) string {
	name := "The root"
	if path != "" {
		name = "'" + clip(path, 80) + "'"
	}
	text := fmt.Sprintf("%s is: %s", name, summary(value))
	if !value.IsObject() {
		return text
	}
	var keys strings.Builder
	separator := ": "
	for key := range children(value) {
		if keys.Len() > min(c.maxBytes, 2000) {
			keys.WriteString(", " + ellipsis)
			break
		}
		keys.WriteString(separator + keyName(key.Str))
		separator = ", "
	}
	return text + keys.String()
}

// keyName writes a key as a step of a path.
func keyName(key string) string {
	key = clip(key, 100)
	if key == "" || key == "$" || key[0] == '.' || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == ',' || r == '[' }) {
		return "[" + quote(key) + "]"
	}
	return key
}

// lookUp follows a path such as a.0.b, $.a[0].b or a["x.y"], through strings that hold JSON too.
func lookUp(root gjson.Result, path string) (gjson.Result, *miss) {
	if rest, found := strings.CutPrefix(path, "$"); found && endsStep(rest) {
		path = rest
	}
	if path == "." {
		path = ""
	}
	return descend(root, path, 0)
}

func descend(value gjson.Result, path string, steps int) (gjson.Result, *miss) {
	if path == "" {
		return value, nil
	}
	value = unwrap(value)
	furthest := &miss{value, path, steps}
	if steps == maxSteps {
		return gjson.Result{}, furthest
	}
	for _, choice := range choices(value, strings.TrimPrefix(path, ".")) {
		found, missed := descend(choice.value, choice.rest, steps+1)
		if missed == nil {
			return found, nil
		}
		if len(missed.rest) < len(furthest.rest) {
			furthest = missed
		}
	}
	return gjson.Result{}, furthest
}

// step is a child that a path may mean, and the path that remains.
type step struct {
	value gjson.Result
	rest  string
}

// choices returns the children that the start of a path may mean. A key can hold dots, so there may
// be several: the longest key comes first, and of equal keys the last, as JSON parsers have it.
func choices(value gjson.Result, path string) []step {
	name, rest, bracketed := firstStep(path)
	if value.IsArray() {
		index, err := strconv.Atoi(name)
		if err != nil {
			return nil
		}
		if index < 0 {
			index += countChildren(value)
		}
		for key, item := range children(value) {
			if int(key.Num) == index {
				return []step{{item, rest}}
			}
		}
		return nil
	}
	var found []step
	for key, child := range children(value) {
		if after, begins := strings.CutPrefix(path, key.Str); begins && key.Str != "" && endsStep(after) {
			found = append(found, step{child, after})
		} else if bracketed && key.Str == name {
			found = append(found, step{child, rest})
		}
	}
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b step) int { return len(a.rest) - len(b.rest) })
	return found
}

// firstStep splits a.b, [0].b, ['a'].b or ["a"].b after its first name.
func firstStep(path string) (name, rest string, bracketed bool) {
	if strings.HasPrefix(path, `["`) {
		if end := stringEnd(path, 1); end > 0 && strings.HasPrefix(path[end:], "]") {
			return gjson.Parse(path[1:end]).Str, path[end+1:], true
		}
	}
	if inner, opened := strings.CutPrefix(path, "["); opened {
		name, rest, bracketed = strings.Cut(inner, "]")
		return strings.Trim(name, "'"), rest, bracketed
	}
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end], path[end:], false
	}
	return path, "", false
}

func endsStep(rest string) bool {
	return rest == "" || rest[0] == '.' || rest[0] == '['
}
