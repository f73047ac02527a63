package scratchpad

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

// FuzzTools checks the bounds of every result, and compares grep and get_in with the standard library.
func FuzzTools(f *testing.F) {
	for _, text := range []string{five, pods, wrapped, records, markdown, "\uFEFF[1 , \"\\ud800\\n\\\\\" ]\r\n", "\xff" + strings.Repeat("é ", 400)} {
		f.Add(text, "items.0", uint8(1), uint16(0))
		f.Add(text, `(?i)t(wo|hree)+|\bé{2,}.*`, uint8(0), uint16(900))
	}
	f.Fuzz(func(t *testing.T, text, word string, number uint8, extra uint16) {
		maxBytes := 600 + int(extra)
		arguments, _ := json.Marshal(map[string]any{
			"pattern": word, "path": word, "fields": word, "start": number % 4, "offset": number % 3,
			"column": number / 16, "context": number % 5, "limit": number % 7, "max_depth": number,
		})
		for _, tool := range Tools {
			use(t, tool.Name, text, word, maxBytes)
			result := use(t, tool.Name, text, string(arguments), maxBytes)
			// The last guard on size must never be what makes a result fit.
			footer := result.Text[lineStart(result.Text, len(result.Text)):]
			if tool.Name != "read" && tool.Name != "get_in" && !strings.HasSuffix(footer, "]") && !json.Valid([]byte(footer)) {
				t.Errorf("%s ended with %q, want a whole footer", tool.Name, footer)
			}
		}
		text = clean(text)
		if got, want := Describe(text), counted(countLines(view(clean(text))), "line"); !strings.HasSuffix(got, " "+want) {
			t.Errorf("Describe = %s, want %s", got, want)
		}
		compareMatches(t, text, word)
		compareItems(t, text)
	})
}

func compareMatches(t *testing.T, text, source string) {
	expression, err := regexp.Compile(source)
	if err != nil {
		return
	}
	want := 0
	for line := range strings.Lines(text) {
		if expression.MatchString(strings.TrimSuffix(line, "\n")) {
			want++
		}
	}
	if got, failure := find(text, source, place{1, 1}, 400); failure == nil && got.lines != want {
		t.Errorf("%q matched %d lines, want %d", source, got.lines, want)
	}
}

func compareItems(t *testing.T, text string) {
	var items []json.RawMessage
	if json.Unmarshal([]byte(text), &items) != nil {
		return
	}
	root, _ := parse(text)
	if got := countChildren(root); got != len(items) {
		t.Fatalf("counted %d items, want %d", got, len(items))
	}
	for key, item := range children(root) {
		var want bytes.Buffer
		if err := json.Compact(&want, items[int(key.Num)]); err != nil || compact(item) != want.String() {
			t.Errorf("item %v = %s, want %s (%v)", key.Num, compact(item), want.String(), err)
		}
	}
}
