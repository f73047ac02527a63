package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/content"
)

const pricedFile = `
[agent]
name = "a"
system_prompt = "{{ env.PROMPT | default: 'Be brief.' }}"
max_task_usd = 0.5
[agent.llm]
provider = "demo"
price = { input = 3, cached_input = 0.3, output = 15 }
[[agent.fallback]]
provider = "ollama"
model = "small"
context_window = 8192
price = { input = 0, output = 0 }
`

func TestPricesAndFallbacks(t *testing.T) {
	t.Parallel()
	got, _ := mustLoadAgent(t, pricedFile)
	want := []any{0.5, content.Price{Input: 3, CachedInput: 0.3, CacheWrite: 3, Output: 15}, []*LLM{
		{Provider: "ollama", Model: "small", ContextWindow: 8192, Price: &content.Price{}},
	}}
	if diff := cmp.Diff(want, []any{got.MaxTaskUSD, got.LLM.Cost(), got.Fallbacks}); diff != "" {
		t.Error(diff)
	}
}

func TestADollarBudgetNeedsEveryPrice(t *testing.T) {
	t.Parallel()
	_, err := loadValues(asWritten(t, strings.Replace(pricedFile, "price = { input = 0, output = 0 }", "", 1)))
	if err == nil || !strings.Contains(err.Error(), "agent.max_task_usd: needs a price") {
		t.Errorf("got %v", err)
	}
	_, err = loadValues(asWritten(t, strings.Replace(pricedFile, "ollama", "olama", 1)))
	if err == nil || strings.Contains(err.Error(), "needs a price") {
		t.Errorf("for a mistyped provider, got %v", err)
	}
}

func TestTheRevisionFollowsTheTextAndNotItsEncodingOrVariables(t *testing.T) {
	t.Parallel()
	revision := func(text, prompt string) string {
		doc, err := parseDocument("file.toml", []byte(text), func(string) (string, bool) { return prompt, true })
		if err != nil {
			t.Fatal(err)
		}
		return doc.digest
	}
	plain, saved := revision(pricedFile, "one"), revision("\uFEFF"+strings.ReplaceAll(pricedFile, "\n", "\r\n"), "two")
	if edited := revision(strings.Replace(pricedFile, "0.5", "0.6", 1), "one"); plain != saved || plain == edited {
		t.Errorf("plain %q, as Windows saves it %q, edited %q", plain, saved, edited)
	}
}
