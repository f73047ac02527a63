package scratchpad

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aura-gateway/aura/internal/tools"
)

// use calls a tool and checks what holds for every result.
func use(t testing.TB, name, text, arguments string, maxBytes int) tools.Result {
	t.Helper()
	tool := Tools[slices.IndexFunc(Tools, func(tool Tool) bool { return tool.Name == name })]
	result := tool.Read(text, json.RawMessage(arguments), maxBytes)
	if result.Text == "" || len(result.Text) > maxBytes || !utf8.ValidString(result.Text) {
		t.Fatalf("%s(%s) gave %d bytes, want 1 to %d of valid UTF-8: %q", name, arguments, len(result.Text), maxBytes, result.Text)
	}
	if result.IsError && !json.Valid([]byte(result.Text)) {
		t.Fatalf("%s(%s) failed with %q, want JSON", name, arguments, result.Text)
	}
	return result
}

const (
	five     = "one\ntwo\nthree\nfour\nfive\n"
	pods     = `{"kind":"List","items":[{"name":"a","id":12345678901234567890123,"labels":{"app.kubernetes.io/name":"web"}},{"name":"b","id":null,"ready":true}]}`
	wrapped  = `{"body":"{\"rows\":[{\"n\":1},{\"n\":2}]}","log":"INFO up\r\nERROR \"db\" \u003cdown\u003e\r\n","city":"Z\u00fcrich"}`
	records  = "{\"n\":1}\r\n\r\n{\"n\":2,\"bad\":true}\r\n"
	markdown = "# Report\nintro\n## Cause\n```\n# comment\n```\n### Detail\n## Fix\ndone\n"
)

func TestAnswers(t *testing.T) {
	for _, c := range []struct{ name, tool, text, arguments, want string }{
		{"first lines", "head", five, `{"lines":2}`, "1:one\n2:two\n[Lines 1-2 of 5]"},
		{"number as a string", "head", five, `{"lines":" 1 "}`, "1:one\n[Lines 1-1 of 5]"},
		{"null", "head", "a", `{"lines":null}`, "1:a\n[Lines 1-1 of 1]"},
		{"arguments encoded twice", "head", five, `"{\"lines\":1.0}"`, "1:one\n[Lines 1-1 of 5]"},
		{"empty file", "head", "", `{}`, "[The file is empty]"},
		{"mark, CRLF and bad bytes", "head", "\uFEFFa\r\nb\xff\r\n", `{}`, "1:a\n2:b\uFFFD\n[Lines 1-2 of 2]"},
		{"minified JSON", "head", "\uFEFF" + `{"a":[1e400,{ }],"b":"x,:{"}`, `{}`, "1:{\n2: \"a\": [\n3:  1e400,\n4:  {}\n5: ],\n6: \"b\": \"x,:{\"\n7:}\n[Lines 1-7 of 7]"},
		{"inclusive", "slice", five, `{"start":2,"end":3}`, "2:two\n3:three\n[Lines 2-3 of 5]"},
		{"huge end", "slice", five, `{"start":5,"end":1e30}`, "5:five\n[Lines 5-5 of 5]"},
		{"from zero", "slice", five, `{"start":0,"end":1}`, "1:one\n[Lines 1-1 of 5]"},
		{"column inside a rune", "slice", "aéb", `{"start":1,"column":3}`, "1:…éb\n[Lines 1-1 of 1]"},
		{"whole", "read", pods, `{}`, pods},

		{"context", "grep", five, `{"pattern":"three","context":1}`, "2-two\n3:three\n4-four\n[1 line matched]"},
		{"shared context", "grep", five, `{"pattern":"^t"}`, "1-one\n2:two\n3:three\n4-four\n5-five\n[2 lines matched]"},
		{"any case", "grep", five, `{"pattern":"(?i)ONE|FIVE","context":0}`, "1:one\n5:five\n[2 lines matched]"},
		{"Kelvin sign", "grep", "5 \u212A", `{"pattern":"(?i)5 k"}`, "1:5 \u212A\n[1 line matched]"},
		{"end of a CRLF line", "grep", "ab\r\nba\r\n", `{"pattern":"b$","context":0}`, "1:ab\n[1 line matched]"},
		{"invalid regex", "grep", "f(x\n", `{"pattern":"f(x"}`, "1:f(x\n[1 line matched as plain text]"},
		{"unescaped brackets", "grep", "a[0]\n", `{"pattern":"a[0]"}`, "1:a[0]\n[1 line matched as plain text]"},
		{"number as a pattern", "grep", "got 503", `{"pattern":503}`, "1:got 503\n[1 line matched]"},
		{"log in a string", "grep", wrapped, `{"pattern":"^ERROR \"db\" <","context":0}`, "14:ERROR \"db\" <down>\n[1 line matched]"},
		{"escaped letter", "grep", wrapped, `{"pattern":"Zürich","context":0}`, "16: \"city\": \"Zürich\"\n[1 line matched]"},
		{"no match", "grep", five, `{"pattern":"six"}`, "[No match in lines 1-5. Begin a pattern with (?i) to ignore case]"},

		{"string", "get_in", pods, `{"path":"items.1.name"}`, "b"},
		{"huge integer", "get_in", pods, `{"path":"$.items[0].id"}`, "12345678901234567890123"},
		{"null value", "get_in", pods, `{"path":".items.-1.id"}`, "null"},
		{"key with dots", "get_in", pods, `{"path":"items.0.labels.app.kubernetes.io/name"}`, "web"},
		{"quoted key", "get_in", pods, `{"path":"items[0]['labels'][\"app.kubernetes.io/name\"]"}`, "web"},
		{"path as an array", "get_in", pods, `{"path":["items",1,"ready"]}`, "true"},
		{"longest key first", "get_in", `{"a":{"b":1},"a.b":2}`, `{"path":"a.b"}`, "2"},
		{"shorter key next", "get_in", `{"a":{"b":{"c":1}},"a.b":2}`, `{"path":"a.b.c"}`, "1"},
		{"odd keys", "get_in", `{"$ref":{"":{"*":""}}}`, `{"path":"$ref[\"\"].*"}`, `""`},
		{"root", "get_in", "{ \"a\": [1,\n 2] }", `{}`, `{"a":[1,2]}`},
		{"JSON in a string", "get_in", wrapped, `{"path":"body.rows.1.n"}`, "2"},
		{"page of a string", "get_in", wrapped, `{"path":"log","offset":"1","limit":1}`, "1:ERROR \"db\" <down>\n[Offsets 1-1 of 2 lines]"},
		{"page of an array", "get_in", `[1, {"a": 2}, 3]`, `{"offset":1,"limit":1}`, "1:{\"a\":2}\n[Offsets 1-1 of 3 items]"},
		{"NDJSON", "get_in", records, `{"path":"1.bad"}`, "true"},

		{"keys", "item_schema", pods, `{"path":"items"}`, "name: string (2)\nid: number|null (2)\nlabels: object (1)\nready: boolean (1)\nlabels.app.kubernetes.io/name: string (1)\n[Offsets 0-1 of 2 items]"},
		{"some items", "item_schema", `[{"a":1},2,"x",{"b":1}]`, `{"offset":1,"limit":2}`, "(the item itself): number|string (2)\n[Offsets 1-2 of 4 items]"},
		{"no items", "item_schema", `[ ]`, `{}`, "[The array is empty]"},
		{"fields", "iterate_over", pods, `{"path":"items","fields":"id, labels.app.kubernetes.io/name"}`,
			"index\tid\tlabels.app.kubernetes.io/name\n0\t12345678901234567890123\t\"web\"\n1\tnull\t-\n[Offsets 0-1 of 2 items]"},
		{"fields as an array", "iterate_over", records, `{"fields":["n","m"]}`, "index\tn\tm\nNo item has: m\n0\t1\t-\n1\t2\t-\n[Offsets 0-1 of 2 items]"},

		{"JSON", "schema", wrapped, `{"max_depth":3}`, "$: object of 3 keys L1-17\n body: object of 1 key in a string L2-11\n  rows: array of 2 items L3-10\n" +
			"   0: object of 1 key L4-6\n log: string L12-15\n city: string L16\n[To depth 3. L marks lines for slice]"},
		{"NDJSON", "schema", records, `{}`, "$: array of 2 items\n 0: object of 1 key\n  n: number\n[To depth 4. L marks lines for slice]"},
		{"Markdown", "schema", markdown, `{}`, " # Report L1-9\n  ## Cause L3-7\n   ### Detail L7\n  ## Fix L8-9\n[To depth 4. L marks lines for slice]"},
	} {
		t.Run(c.tool+"/"+c.name, func(t *testing.T) {
			if got := use(t, c.tool, c.text, c.arguments, 600); got.IsError || got.Text != c.want {
				t.Errorf("got error %t and\n%s\nwant\n%s", got.IsError, got.Text, c.want)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	deep := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	for _, c := range []struct{ tool, text, arguments, code, want string }{
		{"head", five, `{"lines":`, "invalid_argument", "not a JSON object"},
		{"head", five, `{"lines":"many"}`, "invalid_argument", "Set lines to a whole number"},
		{"head", five, `{"lines":-2}`, "invalid_argument", "lines is -2"},
		{"head", five, `{"lines":"NaN"}`, "invalid_argument", "whole number"},
		{"slice", five, `{"start":4,"end":2}`, "invalid_argument", "4 or more"},
		{"slice", five, `{"start":6}`, "start_out_of_range", "5 lines"},
		{"slice", five, `{"start":1,"column":9}`, "column_out_of_range", "3 bytes"},
		{"grep", five, `{}`, "invalid_argument", "pattern is missing"},
		{"grep", five, `{"pattern":["a"]}`, "invalid_argument", "a string"},
		{"grep", five, `{"pattern":"a","start":9}`, "start_out_of_range", "5 lines"},
		{"grep", five, `{"pattern":"o(?=n)"}`, "invalid_pattern", "lookaround"},
		{"grep", strings.Repeat("a", 1e6), `{"pattern":".{0,900}a"}`, "pattern_too_costly", "counted repeats"},
		{"get_in", five, `{"path":"a"}`, "not_json", "grep"},
		{"get_in", `{"a":1}{"a":}`, `{"path":"a"}`, "not_json", "grep"},
		{"get_in", pods, `{"path":"items.0.nam"}`, "key_not_found", "Nothing at 'nam'. 'items.0' is: object of 3 keys: name, id, labels"},
		{"get_in", pods, `{"path":"items.2"}`, "key_not_found", "array of 2 items"},
		{"get_in", pods, `{"path":"items[*].name"}`, "key_not_found", "iterate_over"},
		{"get_in", pods, `{"path":"kind.x"}`, "key_not_found", "'kind' is: string"},
		{"get_in", pods, `{"path":"items","offset":2}`, "offset_out_of_range", "2 items"},
		{"get_in", deep, `{"path":"` + strings.Repeat(".0", 70) + `"}`, "key_not_found", "at most 64 steps"},
		{"item_schema", pods, `{}`, "not_an_array", "kind, items"},
		{"iterate_over", pods, `{"path":"items"}`, "invalid_argument", "fields is missing"},
		{"iterate_over", pods, `{"path":"items","fields":"x"}`, "key_not_found", "name, id, labels, ready"},
		{"schema", five, `{}`, "not_json", "Markdown"},
	} {
		got := use(t, c.tool, c.text, c.arguments, 600)
		if !got.IsError || !strings.HasPrefix(got.Text, `{"error":"`+c.code+`"`) || !strings.Contains(got.Text, c.want) {
			t.Errorf("%s(%s) = %+v, want the error %s with %q", c.tool, c.arguments, got, c.code, c.want)
		}
	}
}

func TestDefinitionsAreSmallAndPlain(t *testing.T) {
	size := 0
	var names []string
	for _, tool := range Tools {
		names = append(names, tool.Name)
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
		var schema struct {
			Type       string
			Properties map[string]struct{ Type string }
			Required   []string
		}
		decoder := json.NewDecoder(strings.NewReader(string(tool.Schema)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&schema); err != nil || schema.Type != "object" || !slices.Contains(schema.Required, "file") {
			t.Errorf("%s has the schema %s (%v), want a plain object that requires file", tool.Name, tool.Schema, err)
		}
	}
	if got, want := strings.Join(names, " "), "head slice grep schema item_schema get_in iterate_over read"; got != want {
		t.Errorf("tools = %s, want %s", got, want)
	}
	t.Logf("the definitions take %d bytes", size)
	if size > 1450 {
		t.Errorf("the definitions take %d bytes, want at most 1450", size)
	}
}

func TestFile(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"file":" a.json "}`: "a.json", `"{\"file\":\"a\"}"`: "a", `{"file":7}`: "7",
		`{"file":null}`: "", `{"file":{}}`: "", `{"file":"a"`: "", `[]`: "", ``: "",
	} {
		if got := File(json.RawMessage(arguments)); got != want {
			t.Errorf("File(%s) = %q, want %q", arguments, got, want)
		}
	}
}

func TestDescribe(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "text, 0 bytes, 0 lines",
		"# HELP up\nup 1":           "text, 14 bytes, 2 lines",
		"[INFO] a [x]":              "text, 12 bytes, 1 line",
		`{"a":[1,2]}`:               "JSON, 11 bytes, 6 lines",
		records:                     "NDJSON, 31 bytes, 3 lines",
		markdown:                    "Markdown, 65 bytes, 9 lines",
		strings.Repeat("a\n", 750):  "text, 1.5 KB, 750 lines",
		strings.Repeat("a\n", 11e5): "text, 2.2 MB, 1,100,000 lines",
	} {
		if got := Describe(text); got != want {
			t.Errorf("Describe(%.30q) = %q, want %q", text, got, want)
		}
	}
}
