package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

func TestCleanSchema(t *testing.T) {
	t.Parallel()
	const empty = `{"properties":{},"type":"object"}`
	for name, c := range map[string]struct{ given, want string }{
		"absent":        {``, empty},
		"null":          {`null`, empty},
		"no properties": {`{"$schema":"x","type":"object","required":null}`, empty},
		"optional stays optional": {
			`{"properties":{"$schema":{"type":"string"},"b":{"maximum":9007199254740993}},"required":["b","b","gone"]}`,
			`{"properties":{"$schema":{"type":"string"},"b":{"maximum":9007199254740993}},"required":["b"],"type":"object"}`,
		},
		"booleans": {
			`{"properties":{"any":true,"never":false,"list":{"items":true}},"additionalProperties":false}`,
			`{"additionalProperties":false,"properties":{"any":{},"list":{"items":{}}},"type":"object"}`,
		},
		"nested gaps": {
			`{"properties":{"a":{"anyOf":[{"type":["array","null"]},{"type":"object","required":true}]}}}`,
			`{"properties":{"a":{"anyOf":[{"items":{},"type":["array","null"]},{"properties":{},"type":"object"}]}},"type":"object"}`,
		},
		"alternatives at the root": {
			`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["a"]},{"properties":{"k":{"const":2}}}]}`,
			`{"properties":{"a":{},"k":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`,
		},
		"recursive reference at the root": {
			`{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"properties":{"next":{"$ref":"#/$defs/a~1b"}},"required":["next"]}}}`,
			`{"$defs":{"a/b":{"properties":{"next":{"$ref":"#/$defs/a~1b"}},"required":["next"]}},` +
				`"properties":{"next":{"$ref":"#/$defs/a~1b"}},"required":["next"],"type":"object"}`,
		},
		"tuples of an older draft": {
			`{"properties":{"a":{"$ref":"#/properties/t/items/0/items/0"},` +
				`"t":{"type":"array","items":[{"items":[{"type":"number"}],"additionalItems":{"type":"string"}}],"additionalItems":false}}}`,
			`{"properties":{"a":{"$ref":"#/properties/t/prefixItems/0/prefixItems/0"},` +
				`"t":{"items":{},"prefixItems":[{"items":{"type":"string"},"prefixItems":[{"type":"number"}]}],"type":"array"}},"type":"object"}`,
		},
		"bounds of an older draft": {
			`{"properties":{"n":{"minimum":0,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false}}}`,
			`{"properties":{"n":{"exclusiveMinimum":0,"maximum":9}},"type":"object"}`,
		},
		"not an object":      {`{"type":"array"}`, ""},
		"not a schema":       {`{"properties":{"a":"string"}}`, ""},
		"unknown type":       {`{"properties":{"a":{"type":"str"}}}`, ""},
		"dangling reference": {`{"properties":{"a":{"$ref":"#/$defs/gone"}}}`, ""},
		"outside reference":  {`{"$ref":"other.json"}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := Clean(json.RawMessage(c.given), true)
			testkit.Same(t, string(got), c.want)
			testkit.Same(t, err != nil, c.want == "")
		})
	}
}

func TestWithoutSanitizingOnlyTheRootIsMended(t *testing.T) {
	t.Parallel()
	got, err := Clean(json.RawMessage(`{"anyOf":[{"type":"array"}]}`), false)
	testkit.Same(t, []any{string(got), err}, []any{`{"anyOf":[{"type":"array"}],"properties":{},"type":"object"}`, nil})
}

func TestPlainSchema(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ defs, given, want string }{
		"a reference with its own description": {
			`"d":{"type":"string","description":"general"}`, `{"$ref":"#/$defs/d","description":"own"}`,
			`{"description":"own","type":"string"}`,
		},
		"references in items and alternatives": {
			`"d":{"const":"x"}`, `{"oneOf":[{"$ref":"#/$defs/d"},{"items":{"$ref":"#/$defs/d"}}]}`,
			`{"anyOf":[{"enum":["x"]},{"items":{"enum":["x"]}}]}`,
		},
		"parts of one object": {
			`"d":{"properties":{"a":{}},"required":["a"]}`, `{"allOf":[{"$ref":"#/$defs/d"},{"properties":{"$ref":{}},"required":["$ref","a"]}]}`,
			`{"properties":{"$ref":{},"a":{}},"required":["a","$ref"]}`,
		},
		"a property and items that are narrowed": {
			`"d":{"properties":{"k":{"type":"string"},"l":{"type":"array","items":{"type":"string"}}}}`,
			`{"$ref":"#/$defs/d","properties":{"k":{"const":"a","enum":["a","b"]},"l":{"type":"array","minItems":1}}}`,
			`{"properties":{"k":{"enum":["a"],"type":"string"},"l":{"items":{"type":"string"},"minItems":1,"type":"array"}}}`,
		},
		"both kinds of alternatives": {``, `{"anyOf":[{"type":"string"}],"oneOf":[{"minLength":1}]}`, `{"anyOf":[{"type":"string"}]}`},
		"the root":                   {``, `{"$ref":"#"}`, `{"type":"object"}`},
		"recursion": {
			`"d":{"type":"object","properties":{"next":{"$ref":"#/$defs/d"}}}`, `{"$ref":"#/$defs/d"}`,
			`{"properties":{"next":{"type":"object"}},"type":"object"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := cleanAndPlain(json.RawMessage(`{"$defs":{` + c.defs + `},"properties":{"p":` + c.given + `}}`))
			testkit.Same(t, err, nil)
			testkit.Same(t, string(got), `{"properties":{"p":`+c.want+`},"type":"object"}`)
		})
	}
}

func TestPlainSchemaOfReferencesThatMultiplyIsBounded(t *testing.T) {
	t.Parallel()
	var defs strings.Builder
	for i := range 60 {
		fmt.Fprintf(&defs, `"%d":{"type":[`+strings.Repeat(`"null",`, 2000)+`"object"],"properties":{"a":{"$ref":"#/$defs/%[2]d"},"b":{"$ref":"#/$defs/%[2]d"}}},`, i, i+1)
	}
	many := strings.Repeat(`{"$ref":"#/$defs/0"},`, 100)
	got, err := cleanAndPlain(json.RawMessage(`{"$defs":{` + defs.String() + `"60":{}},"properties":{"p":{"anyOf":[` + many + `{}]}}}`))
	if err != nil || len(got) > 2*inlinedBytes || strings.Contains(string(got), "$ref") {
		t.Errorf("got %d bytes and the error %v", len(got), err)
	}
}

func cleanAndPlain(given json.RawMessage) (json.RawMessage, error) {
	clean, err := Clean(given, true)
	if err != nil {
		return nil, err
	}
	return Rule(Plain).Apply(clean), nil
}
