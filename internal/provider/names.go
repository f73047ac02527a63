package provider

import (
	"crypto/rand"
	"regexp"
)

// MaxNameLength is the longest tool name that every API accepts.
const MaxNameLength = 64

var forbiddenInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// ReplaceForbidden puts an underscore for each character that some API refuses in a tool name.
func ReplaceForbidden(name string) string { return forbiddenInName.ReplaceAllLiteralString(name, "_") }

// NewCallID is an id for a call that came with no usable one.
func NewCallID() string { return "call_" + rand.Text() }
