package scratchpad

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// logOf returns a log of about size bytes with one FATAL line in the middle.
func logOf(size int) string {
	var log strings.Builder
	for i, planted := 0, false; log.Len() < size; i++ {
		if !planted && log.Len() > size/2 {
			log.WriteString("2027-01-04T10:00:00Z FATAL disk full on node-7\n")
			planted = true
		}
		fmt.Fprintf(&log, "2027-01-04T10:00:00Z INFO request=%d path=/api/orders status=200 took=%dms\n", i, i%97)
	}
	return log.String()
}

// podsOf returns minified JSON of about size bytes whose last field is status.reason.
func podsOf(size int) string {
	var list strings.Builder
	list.WriteString(`{"items":[`)
	for i := 0; list.Len() < size; i++ {
		fmt.Fprintf(&list, `{"name":"pod-%d","restarts":%d,"labels":{"app":"café"},"ports":[80,443]},`, i, i%5)
	}
	return strings.TrimSuffix(list.String(), ",") + `],"status":{"reason":"FATAL"}}`
}

var (
	suggested = regexp.MustCompile(`(start|end|offset|column)=(\d+)`)
	rowLabel  = regexp.MustCompile(`^\d+:…?`)
)

// follow repeats a call as each result suggests, and returns the rows of all the results.
func follow(t *testing.T, tool, text string, arguments map[string]string) []string {
	t.Helper()
	var rows []string
	for range 2000 {
		raw, _ := json.Marshal(arguments)
		result := use(t, tool, text, string(raw), 600)
		lines := strings.Split(result.Text, "\n")
		footer := lines[len(lines)-1]
		rows = append(rows, lines[:len(lines)-1]...)
		if strings.HasPrefix(footer, "[") {
			return rows
		}
		if result.IsError || !json.Valid([]byte(footer)) || !strings.Contains(footer, tool+"_too_large") {
			t.Fatalf("%s(%s) ended with %s, want advice on how to continue", tool, raw, footer)
		}
		if strings.Contains(footer, "with slice") {
			tool = "slice"
		}
		delete(arguments, "column")
		for _, match := range suggested.FindAllStringSubmatch(footer, -1) {
			arguments[match[1]] = match[2]
		}
	}
	t.Fatalf("%s never reached the end; its last arguments were %v", tool, arguments)
	return nil
}

func TestFollowingTheAdviceReadsEverythingOnce(t *testing.T) {
	text := logOf(3000) + strings.Repeat("é世🙂x", 500) + "\n\n" + logOf(500)
	for _, c := range []struct{ tool, file, argument, value string }{
		{"read", text, "file", "log"},
		{"head", text, "lines", "1000"},
		{"slice", text, "start", "1"},
		{"get_in", `{"log":` + quote(text) + `}`, "path", "log"},
	} {
		var got strings.Builder
		for _, row := range follow(t, c.tool, c.file, map[string]string{c.argument: c.value}) {
			part, split := strings.CutSuffix(rowLabel.ReplaceAllString(row, ""), ellipsis)
			got.WriteString(part)
			if !split {
				got.WriteString("\n")
			}
		}
		if got.String() != text {
			t.Errorf("%s read\n%s\nwant\n%s", c.tool, got.String(), text)
		}
	}
}

func TestFollowingTheAdviceFindsEveryItem(t *testing.T) {
	list := podsOf(20_000)
	name := regexp.MustCompile(`pod-\d+"`)
	want := name.FindAllString(list, -1)
	for _, c := range []struct {
		name, tool, text string
		arguments        map[string]string
	}{
		{"items", "get_in", list, map[string]string{"path": "items"}},
		{"fields", "iterate_over", list, map[string]string{"path": "items", "fields": "name,labels"}},
		{"lines", "grep", list, map[string]string{"pattern": `pod-\d+"`}},
		{"one enormous line", "grep", "cut short: " + list, map[string]string{"pattern": `pod-\d+"`}},
	} {
		// Windows on one line may overlap.
		got := slices.Compact(name.FindAllString(strings.Join(follow(t, c.tool, c.text, c.arguments), "\n"), -1))
		if !slices.Equal(got, want) {
			t.Errorf("%s: found %v, want %v", c.name, got, want)
		}
	}
}

func TestLargeFiles(t *testing.T) {
	log, list := logOf(7e6), podsOf(2e6)
	line := strings.ReplaceAll(logOf(300_000), "\n", " ")
	var keys strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&keys, `"key\"%d":0,`, i)
	}
	wide := "{" + keys.String() + `"last":0}`
	for _, c := range []struct{ name, tool, text, arguments, want string }{
		{"one line of a log", "grep", log, `{"pattern":"FATAL"}`, "disk full on node-7"},
		{"a log in a string", "grep", `{"out":` + quote(log) + `}`, `{"pattern":"FATAL"}`, ":2027-01-04T10:00:00Z FATAL disk full on node-7\n"},
		{"a window", "grep", line, `{"pattern":"FATAL"}`, "disk full on node-7"},
		{"a window despite .*", "grep", line, `{"pattern":"(?i).*fatal.*"}`, "disk full on node-7"},
		{"a window in a long match", "grep", line, `{"pattern":"^.+FATAL"}`, "disk full on node-7"},
		{"a huge context", "grep", log, `{"pattern":"FATAL","context":1e9}`, "1 line matched; context cut to"},
		{"one field", "get_in", list, `{"path":"status.reason"}`, "FATAL"},
		{"a large object", "get_in", list, `{}`, "get_in_too_large"},
		{"the top level first", "schema", list, `{"max_depth":99}`, "status: object of 1 key"},
		{"a wide outline", "schema", wide, `{}`, "schema_too_large"},
		{"many keys", "item_schema", "[" + wide + "]", `{}`, "of 5,001 keys"},
		{"many keys in an error", "get_in", wide, `{"path":"x"}`, `"suggestions":["See`},
		{"a long value", "iterate_over", `[{"a":` + quote(line) + `,"b":7}]`, `{"fields":"a,b"}`, "…\t7\n"},
	} {
		if got := use(t, c.tool, c.text, c.arguments, 600); !strings.Contains(got.Text, c.want) {
			t.Errorf("%s: got %s, want it to hold %q", c.name, got.Text, c.want)
		}
	}
}

func TestDeepNesting(t *testing.T) {
	wrappedDeep := `[1]`
	for range 10 {
		wrappedDeep = "[" + quote(wrappedDeep) + "]"
	}
	for text, format := range map[string]string{
		strings.Repeat("[", 9000) + strings.Repeat("]", 9000):         "JSON",
		strings.Repeat(`{"a":`, 1e6) + "1" + strings.Repeat("}", 1e6): "text",
		wrappedDeep: "JSON",
	} {
		if got := Describe(text); !strings.HasPrefix(got, format) {
			t.Errorf("Describe(%.20q) = %s, want %s", text, got, format)
		}
		if got := len(view(text)); got > 15*len(text) {
			t.Errorf("the view of %d bytes has %d", len(text), got)
		}
		for _, tool := range Tools {
			use(t, tool.Name, text, `{"pattern":"1","path":"0.0","fields":"0","max_depth":1e6}`, 600)
		}
	}
}

func BenchmarkTools(b *testing.B) {
	oneLine := func(size int) string { return strings.ReplaceAll(logOf(size), "\n", " ") }
	for _, c := range []struct {
		name, tool, arguments string
		text                  func(int) string
		megabytes             int
	}{
		{"grep_word", "grep", `{"pattern":"FATAL"}`, logOf, 7},
		{"grep_any_case", "grep", `{"pattern":"(?i)fatal|panic"}`, logOf, 7},
		{"grep_no_literal", "grep", `{"pattern":"[A-Z]{5}"}`, logOf, 7},
		{"grep_one_line", "grep", `{"pattern":"FATAL"}`, oneLine, 7},
		{"grep_one_line_any_case", "grep", `{"pattern":"(?i)fatal|panic"}`, oneLine, 7},
		{"grep_json", "grep", `{"pattern":"FATAL"}`, podsOf, 7},
		{"get_in", "get_in", `{"path":"status.reason"}`, podsOf, 2},
		{"schema", "schema", `{}`, podsOf, 2},
		{"item_schema", "item_schema", `{"path":"items"}`, podsOf, 2},
		{"iterate_over", "iterate_over", `{"path":"items","fields":"name"}`, podsOf, 2},
	} {
		for _, megabytes := range []int{c.megabytes, 10 * c.megabytes} {
			b.Run(fmt.Sprintf("%s/%dMB", c.name, megabytes), func(b *testing.B) {
				text := c.text(megabytes * 1e6)
				for b.Loop() {
					if got := use(b, c.tool, text, c.arguments, 20_000); got.IsError {
						b.Fatal(got.Text)
					}
				}
			})
		}
	}
}

func BenchmarkDescribe(b *testing.B) {
	for name, text := range map[string]string{"log/7MB": logOf(7e6), "json/2MB": podsOf(2e6)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Describe(text)
			}
		})
	}
}
