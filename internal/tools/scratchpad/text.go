package scratchpad

import (
	"strings"
	"unicode/utf8"
)

const ellipsis = "…"

// clean leaves valid UTF-8 with no byte-order mark and no CRLF. It copies only a text that it changes.
func clean(text string) string {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

// runeStart moves an offset into the text, and back to the start of a rune.
func runeStart(text string, at int) int {
	at = min(max(at, 0), len(text))
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// prefix returns the whole runes in the first size bytes.
func prefix(text string, size int) string {
	return text[:runeStart(text, size)]
}

// clip is prefix with a mark where something is missing.
func clip(text string, size int) string {
	switch {
	case len(text) <= size:
		return text
	case size < len(ellipsis):
		return ""
	}
	return prefix(text, size-len(ellipsis)) + ellipsis
}

// countLines does not count an empty line after the last newline.
func countLines(text string) int {
	count := strings.Count(text, "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		count++
	}
	return count
}

// skipLines returns the offset that follows count lines.
func skipLines(text string, count int) int {
	at := 0
	for ; count > 0 && at < len(text); count-- {
		at += len(lineAt(text, at)) + 1
	}
	return min(at, len(text))
}

// lineAt returns the text from an offset up to the next newline.
func lineAt(text string, at int) string {
	line, _, _ := strings.Cut(text[at:], "\n")
	return line
}

// lineStart returns the offset of the line that holds an offset.
func lineStart(text string, at int) int {
	return strings.LastIndexByte(text[:at], '\n') + 1
}
