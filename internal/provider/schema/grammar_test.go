package schema

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMovesConstraintsIntoDescriptions(t *testing.T) {
	for _, row := range []struct {
		rule        Rule
		given, want string
	}{
		{Anchored, `{"pattern":"^a$"}`, `{"pattern":"^a$"}`},
		{Anchored, `{"pattern":"^a","description":"An id.","maxLength":9}`, `{"description":"An id. (pattern: ^a)","maxLength":9}`},
		{Anchored, `{"anyOf":[{"items":{"pattern":"a$"}}]}`, `{"anyOf":[{"items":{"description":"(pattern: a$)"}}]}`},
		{Anchored, `{"properties":{"pattern":{"default":{"pattern":"a"}}}}`, `{"properties":{"pattern":{"default":{"pattern":"a"}}}}`},
		{Loose, `{"type":"string","pattern":"^\\d$","maxLength":2000}`, `{"type":"string","description":"(pattern: ^\\d$, maxLength: 2000)"}`},
		{Loose, `{"type":"object","properties":{"format":{"const":1}},"not":{}}`, `{"type":"object","properties":{"format":{"enum":[1]}}}`},
		{Loose, `{"description":"Any."}`, `{"description":"Any.","type":["string","number","boolean","object","array","null"]}`},
	} {
		got, _ := decode(row.rule.Apply([]byte(`{"properties":{"v":` + row.given + `}}`)))
		want, _ := decode([]byte(`{"properties":{"v":` + row.want + `}}`))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", row.given, diff)
		}
	}
}
