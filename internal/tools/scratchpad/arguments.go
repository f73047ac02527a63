package scratchpad

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// unlimited stands for no limit. It is beyond any text's length, and two can be added on any platform.
const unlimited = math.MaxInt32 / 2

// arguments reads what a model sent, which follows the schema only loosely.
type arguments struct {
	object gjson.Result
	// invalid describes the first argument that could not be read.
	invalid *problem
}

func parseArguments(raw json.RawMessage) *arguments {
	root, _ := parse(clean(string(raw)))
	object := unwrap(root)
	if !object.IsObject() {
		return &arguments{invalid: newProblem("invalid_argument", "The arguments are not a JSON object.", `Send an object such as {"file":"NAME"}`)}
	}
	return &arguments{object: object}
}

func (a *arguments) reject(name, want string) {
	if a.invalid != nil {
		return
	}
	got := "is missing"
	if value := a.object.Get(name); value.Exists() {
		got = "is " + clip(value.Raw, 60)
	}
	a.invalid = newProblem("invalid_argument", name+" "+got+".", fmt.Sprintf("Set %s to %s", name, want))
}

// word returns a scalar as text, or "" if there is none.
func (a *arguments) word(name string) string {
	value := a.object.Get(name)
	if value.Type == gjson.JSON {
		a.reject(name, "a string")
		return ""
	}
	return value.String()
}

// number returns a whole number of at least lowest, or fallback if there is none.
func (a *arguments) number(name string, fallback, lowest int) int {
	text := strings.TrimSpace(a.object.Get(name).String())
	if text == "" || text == "null" {
		return fallback
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value != math.Trunc(value) || value < float64(lowest) {
		a.reject(name, fmt.Sprintf("a whole number, %d or more", lowest))
		return fallback
	}
	return int(min(value, unlimited))
}

// position returns a line or column, counted from 1. Models that count from 0 mean the first too.
func (a *arguments) position(name string) int {
	return max(a.number(name, 1, 0), 1)
}

// limit returns a count or a last line. Models fill an optional number with 0 to mean none.
func (a *arguments) limit(name string, fallback int) int {
	if value := a.number(name, 0, 0); value > 0 {
		return value
	}
	return fallback
}

// path returns the path argument, which may also come as an array of keys.
func (a *arguments) path() string {
	value := a.object.Get("path")
	if !value.IsArray() {
		return a.word("path")
	}
	var path strings.Builder
	for _, key := range value.Array() {
		path.WriteString("[" + quote(key.String()) + "]")
	}
	return path.String()
}

// list returns the entries of an array or of a comma-separated string.
func (a *arguments) list(name string) []string {
	var entries []string
	add := func(entry string) {
		if trimmed := strings.TrimSpace(entry); trimmed != "" {
			entries = append(entries, trimmed)
		}
	}
	if value := unwrap(a.object.Get(name)); value.IsArray() {
		for _, entry := range value.Array() {
			add(entry.String())
		}
		return entries
	}
	for entry := range strings.SplitSeq(a.word(name), ",") {
		add(entry)
	}
	return entries
}
