package scratchpad

import (
	"iter"
	"strings"

	"github.com/go-faster/jx"
	"github.com/tidwall/gjson"
)

const (
	formatText   = "text"
	formatJSON   = "JSON"
	formatNDJSON = "NDJSON"

	jsonSpace = " \t\r\n"
)

// parse returns a text's JSON value and its format. A series of values becomes an array.
// jx checks the syntax and bounds the nesting; gjson then walks it without copies or recursion.
func parse(text string) (gjson.Result, string) {
	text = strings.Trim(text, jsonSpace)
	if text == "" || !strings.ContainsAny(text[:1], `{["`) || !strings.ContainsAny(text[len(text)-1:], `}]"`) {
		return gjson.Result{}, formatText
	}
	decoder := jx.DecodeStr(text)
	var array strings.Builder
	separator := byte('[')
	for used := 0; used < len(text); separator = ',' {
		raw, err := decoder.Raw()
		switch {
		case err == nil && len(raw) == len(text):
			return gjson.Parse(text), formatJSON
		case err != nil || raw.Type() != jx.Object && raw.Type() != jx.Array:
			return gjson.Result{}, formatText
		}
		used += len(raw)
		array.Grow(len(raw) + 2)
		array.WriteByte(separator)
		array.Write(raw)
	}
	array.WriteByte(']')
	return gjson.Parse(array.String()), formatNDJSON
}

// unwrap returns the object or array that a string holds, and any other value as it is.
func unwrap(value gjson.Result) gjson.Result {
	if inner, _ := parse(value.Str); inner.Type == gjson.JSON {
		return inner
	}
	return value
}

// children yields an object's keys and values, or an array's indexes and items.
func children(value gjson.Result) iter.Seq2[gjson.Result, gjson.Result] {
	return func(yield func(key, child gjson.Result) bool) {
		if value.Type == gjson.JSON {
			value.ForEach(yield)
		}
	}
}

func countChildren(value gjson.Result) int {
	count := 0
	for range children(value) {
		count++
	}
	return count
}

// compact writes a value on one line, with its numbers as they were spelled.
func compact(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.Raw
	}
	return value.Get("@ugly").Raw
}

// quote writes a JSON string with only the escapes that JSON demands.
func quote(text string) string {
	var writer jx.Writer
	writer.Str(text)
	return string(writer.Buf)
}

func typeName(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	}
	return strings.ToLower(value.Type.String())
}

// summary gives a value's type and, for an object or array, its size.
func summary(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object of " + counted(countChildren(value), "key")
	case value.IsArray():
		return "array of " + counted(countChildren(value), "item")
	}
	return typeName(value)
}
