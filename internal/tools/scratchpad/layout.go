package scratchpad

import (
	"strings"

	"github.com/tidwall/gjson"
)

// indentation is the most that a line gets. With no bound, deep nesting would take quadratic space.
const indentation = "            "

// maxWrapping is how many levels of JSON within strings are opened. Each level is another pass.
const maxWrapping = 4

// view returns the text whose lines the tools number: JSON is laid out, and the rest is left alone.
func view(text string) string {
	if root, format := parse(text); format == formatJSON {
		return layOut(root.Raw)
	}
	return text
}

// layOut writes valid JSON with a value on each line. A string that holds JSON is opened in place,
// and one that holds several lines is written unescaped between """ marks.
func layOut(raw string) string {
	var out strings.Builder
	out.Grow(len(raw) + len(raw)/2)
	(&layout{out: &out}).write(raw, 0)
	return out.String()
}

// height counts the lines of layOut without writing them.
func height(raw string) int {
	var counter layout
	counter.write(raw, 0)
	return counter.breaks + 1
}

type layout struct {
	out           *strings.Builder // nil when only counting
	depth, breaks int
}

func (l *layout) put(text string) {
	if l.out != nil {
		l.out.WriteString(text)
	}
}

func (l *layout) newLine() {
	l.breaks++
	l.put("\n")
	l.put(indentation[:min(l.depth, len(indentation))])
}

func (l *layout) write(raw string, wrapping int) {
	for at := 0; at < len(raw); {
		end := at + 1
		switch raw[at] {
		case ' ', '\t', '\r', '\n':
		case '{', '[':
			l.put(raw[at:end])
			if next := skipSpace(raw, end); raw[next] == '}' || raw[next] == ']' {
				end = next + 1
				l.put(raw[next:end])
			} else {
				l.depth++
				l.newLine()
			}
		case '}', ']':
			l.depth--
			l.newLine()
			l.put(raw[at:end])
		case ',':
			l.put(",")
			l.newLine()
		case ':':
			l.put(": ")
		case '"':
			end = stringEnd(raw, at)
			// Most strings have no escape and cannot hold JSON, so they need no decoding.
			if first := raw[at+1]; first != '{' && first != '[' && first != ' ' && strings.IndexByte(raw[at:end], '\\') < 0 {
				l.put(raw[at:end])
			} else {
				l.writeString(raw[at:end], strings.HasPrefix(raw[skipSpace(raw, end):], ":"), wrapping)
			}
		default:
			l.put(raw[at:end])
		}
		at = end
	}
}

func (l *layout) writeString(raw string, isKey bool, wrapping int) {
	value := gjson.Parse(raw)
	if !isKey && wrapping < maxWrapping {
		if inner := unwrap(value); inner.Type == gjson.JSON {
			l.write(inner.Raw, wrapping+1)
			return
		}
	}
	if isKey || countLines(value.Str) < 2 {
		l.put(quote(value.Str))
		return
	}
	lines := strings.TrimSuffix(clean(value.Str), "\n")
	l.breaks += strings.Count(lines, "\n") + 1
	l.put("\"\"\"\n")
	l.put(lines)
	l.newLine()
	l.put(`"""`)
}

func skipSpace(raw string, at int) int {
	for at < len(raw) && raw[at] <= ' ' {
		at++
	}
	return at
}

// stringEnd returns the offset after the string that opens at start, or 0 if it never closes.
func stringEnd(raw string, start int) int {
	for at := start + 1; at < len(raw); at++ {
		switch raw[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return 0
}
