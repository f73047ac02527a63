package scratchpad

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aura-gateway/aura/internal/testkit"
)

func decoded(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // what is not JSON is nil
	return value
}

// eachValue visits the values under one, with the keys that lead to each.
func eachValue(value any, keys []string, visit func(keys []string, value any)) {
	visit(keys, value)
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			eachValue(child, append(slices.Clip(keys), key), visit)
		}
	case []any:
		for i, child := range value {
			eachValue(child, append(slices.Clip(keys), strconv.Itoa(i)), visit)
		}
	}
}

// FuzzPaths wants every value of a document to be found by its keys, as the standard library decodes it, and by the
// names that the tools show for those keys. Any other path gives a value of the document, or says where it stopped.
func FuzzPaths(f *testing.F) {
	testkit.SkipMinimizing(f)
	for _, text := range []string{pods, wrapped, `{"a.b":1,"a":{"b":2,"":[3,{"$":4}]},"x[0]":5,"q\"":6,"q\"":7,".":8}`} {
		f.Add(text, `$.items[-1]['name']`)
		f.Add(text, `a[""].1.$`)
	}
	f.Fuzz(func(t *testing.T, text, anyPath string) {
		root, format := parse(text)
		// The two parsers replace broken characters differently.
		if format != formatJSON || !json.Valid([]byte(text)) || !utf8.ValidString(text) || strings.Contains(strings.ToLower(text), `\ud`) {
			return
		}
		if value, missed := lookUp(root, anyPath); missed != nil && !strings.HasSuffix(anyPath, missed.rest) {
			t.Fatalf("%q stopped at %q", anyPath, missed.rest)
		} else if missed == nil && !json.Valid([]byte(value.Raw)) {
			t.Fatalf("%q found %q", anyPath, value.Raw)
		}
		eachValue(decoded(text), []string{}, func(keys []string, want any) {
			if len(keys) > maxSteps {
				return
			}
			path := parseArguments(testkit.Must(json.Marshal(map[string]any{"path": keys}))(t)).path()
			if got, missed := lookUp(root, path); missed != nil || !reflect.DeepEqual(decoded(got.Raw), want) {
				t.Fatalf("%s found %s, want %v", path, got.Raw, want)
			}
			if len(keys) == 1 && len(keys[0]) <= 100 {
				if got, missed := lookUp(root, keyName(keys[0])); missed != nil || !reflect.DeepEqual(decoded(got.Raw), want) {
					t.Fatalf("the shown name %s found %s, want %v", keyName(keys[0]), got.Raw, want)
				}
			}
		})
	})
}

// FuzzArguments gives each tool anything as its arguments. An object must mean the same however it is spaced, and
// when a model sends it as a string.
func FuzzArguments(f *testing.F) {
	testkit.SkipMinimizing(f)
	f.Add(`{"file":"f","lines":"3","start":2,"end":1e30,"column":7,"pattern":"(?i)n","context":1,"max_depth":2}`)
	f.Add(`{"file":" f","path":["items",0],"fields":["name","labels.app"],"offset":1.0,"limit":null}`)
	f.Add(`{"path":"body.rows","fields":"n, x[0]","offset":-1,"pattern":503}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		forms := []string{arguments}
		var indented bytes.Buffer
		if strings.HasPrefix(arguments, "{") && utf8.ValidString(arguments) && json.Indent(&indented, []byte(arguments), "", " ") == nil {
			forms = append(forms, indented.String(), string(testkit.Must(json.Marshal(arguments))(t)))
		}
		for _, form := range forms {
			if got, want := File([]byte(form)), File([]byte(arguments)); got != want {
				t.Fatalf("%s names the file %q, want %q", form, got, want)
			}
		}
		for _, text := range []string{five, pods, wrapped, records, strings.Repeat("né", 400)} {
			for _, tool := range Tools {
				want := use(t, tool.Name, text, arguments, 600)
				for _, form := range forms[1:] {
					// An error may quote an argument as it was spaced.
					if got := use(t, tool.Name, text, form, 600); got.IsError != want.IsError || !got.IsError && got.Text != want.Text {
						t.Fatalf("%s(%s) = %q, want %q", tool.Name, form, got.Text, want.Text)
					}
				}
			}
		}
	})
}
