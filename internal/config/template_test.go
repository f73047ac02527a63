package config

import (
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func TestTemplates(t *testing.T) {
	t.Parallel()
	env := envOf(map[string]string{"A": "1", "EMPTY": "", "NESTED": "{{ env.A }} $1"})
	for text, want := range map[string]string{
		"{{env.A}}-{{  env.A\t}}":            "1-1",
		"{{ env.B | default: 'x }} \"y' }}":  `x }} "y`,
		"{{env.B|default:''}}":               "",
		"{{ env.A | default: 'x' }}":         "1",
		"{{ env.EMPTY | default: 'x' }}":     "",
		"{{ env.NESTED }}":                   "{{ env.A }} $1",
		"{{ name }} {{ environment }} {{ {{": "{{ name }} {{ environment }} {{ {{",
	} {
		if got, missing, malformed := expand(text, env); got != want || missing != nil || malformed {
			t.Errorf("%s gave %q, missing %q, malformed %t", text, got, missing, malformed)
		}
	}
	for _, text := range []string{"{{ env.a }}", "{{ ENV.A }}", "{{ .Env.A }}", "{{ env.A }", `{{ env.A | default: "x" }}`, "{{\u00a0env.A\u00a0}}", "{{ $env.A }}"} {
		if _, _, malformed := expand(text, env); !malformed {
			t.Errorf("%s passed for plain text", text)
		}
	}
}

func TestTemplatesInCommentsAreNotExpanded(t *testing.T) {
	t.Parallel()
	if _, warnings := mustLoadAgent(t, demoStem+"# {{ env.UNSET }} {{ env.bad }}"); len(warnings) > 0 {
		t.Errorf("warnings: %q", warnings)
	}
}

// FuzzTemplate checks that a variable's value arrives whole and changes nothing round it.
func FuzzTemplate(f *testing.F) {
	f.Add("Bearer ", "a\"b\\c'\n[hitl]", "")
	f.Add("{ ", "{{ env.V }}${1}", "}}")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		env := envOf(map[string]string{"V": value})
		if got, _, _ := expand(before+after, env); !strings.Contains(before+after, "env.") && got != before+after {
			t.Errorf("text with no template became %q", got)
		}
		plain := strings.NewReplacer("env.", "env,")
		before, after = strings.ToValidUTF8(plain.Replace(before), "?"), strings.ToValidUTF8(plain.Replace(after), "?")
		content, err := toml.Marshal(map[string]string{"description": before + "{{ env.V }}" + after})
		if err != nil {
			t.Fatal(err)
		}
		doc, err := parseDocument("file.toml", content, env)
		if err != nil {
			t.Fatal(err)
		}
		if got := doc.root.text("description"); got != before+value+after || len(doc.root.values) != 1 {
			t.Errorf("got %q", doc.root.values)
		}
	})
}
