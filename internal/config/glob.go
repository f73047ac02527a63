package config

import (
	"path"
	"slices"
	"strings"
)

// Globs is a list of case-sensitive patterns in which only * and ? are special.
type Globs []string

// path.Match also treats brackets, backslashes and slashes specially, so those are disarmed.
var (
	patternLiterals = strings.NewReplacer(`\`, `\\`, `[`, `\[`, "/", "\x00")
	nameLiterals    = strings.NewReplacer("/", "\x00")
)

// Match reports whether any pattern matches the whole name.
func (g Globs) Match(name string) bool {
	name = nameLiterals.Replace(name)
	return slices.ContainsFunc(g, func(pattern string) bool {
		matched, _ := path.Match(patternLiterals.Replace(pattern), name) // no pattern is malformed once disarmed
		return matched
	})
}

var separators = strings.NewReplacer("-", "_", ".", "_")

// MatchLoosely is Match with case ignored and with -, _ and . taken as the same.
func (g Globs) MatchLoosely(name string) bool {
	loosen := func(text string) string { return separators.Replace(strings.ToLower(text)) }
	name = loosen(name)
	return slices.ContainsFunc(g, func(pattern string) bool { return Globs{loosen(pattern)}.Match(name) })
}
