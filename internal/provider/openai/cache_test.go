package openai_test

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

func callsLookup(id string) answer {
	return events(chunk(object{"tool_calls": []object{callDelta(id, "lookup", oslo)}}), "[DONE]")
}

func TestMarksTheCacheOnOpenRouter(t *testing.T) {
	f := newFixture(t, config.LLM{Provider: "openrouter", Model: "anthropic/claude-opus-5"}, inTurn(callsLookup("a"), callsLookup("b"), says("ok")))
	f.request.System, f.request.CacheKey, f.request.Memo = "Be brief.", "key", &provider.Memo{}
	f.extend(f.reply())
	f.extend(f.reply())
	f.reply()
	marked := func(text string) string {
		return `[{"type":"text","text":"` + text + `","cache_control":{"type":"ephemeral"}}]`
	}
	for position, want := range []string{marked("Be brief."), `"hi"`, "null", marked("sunny"), "null", marked("sunny")} {
		f.wantSent(want, "messages", position, "content")
	}
}

func TestAsksForCachingOnlyWhereItIsTaken(t *testing.T) {
	const local, claude = "http://127.0.0.1/v1", "anthropic/claude-opus-5"
	for what, row := range map[string]struct {
		cfg        config.LLM
		key, wants string
	}{
		"OpenAI":                  {config.LLM{Model: "m"}, "key", `"prompt_cache_key":"key"`},
		"OpenAI's chat":           {config.LLM{Model: "m", API: "chat"}, "key", `"prompt_cache_key":"key"`},
		"a proxy of OpenAI":       {config.LLM{Model: "gpt-6-sol", BaseURL: local}, "key", `"prompt_cache_key":"key"`},
		"the operator's key":      {config.LLM{Model: "m", AdditionalParams: object{"prompt_cache_key": "own"}}, "key", `"prompt_cache_key":"own"`},
		"another server":          {config.LLM{Model: "m", BaseURL: local}, "key", ""},
		"no key":                  {config.LLM{Model: "m"}, "", ""},
		"turned off":              {config.LLM{Model: "m", NoPromptCaching: true}, "key", ""},
		"Claude":                  {config.LLM{Provider: "openrouter", Model: claude}, "key", `"cache_control"`},
		"Claude, once":            {config.LLM{Provider: "openrouter", Model: claude}, "", ""},
		"Claude, turned off":      {config.LLM{Provider: "openrouter", Model: claude, NoPromptCaching: true}, "key", ""},
		"the operator's mark":     {config.LLM{Provider: "openrouter", Model: claude, AdditionalParams: object{"cache_control": object{"ttl": "1h"}}}, "key", `"1h"`},
		"a model that needs none": {config.LLM{Provider: "openrouter", Model: "deepseek/deepseek-v4"}, "key", ""},
	} {
		f := newFixture(t, row.cfg, either)
		f.request.CacheKey = row.key
		f.reply()
		if body := f.last().body; !strings.Contains(body, row.wants) || strings.Count(body, "cache") != min(len(row.wants), 1) {
			t.Errorf("%s: sent %s", what, body)
		}
	}
}

func TestShortensACacheKeyThatIsTooLong(t *testing.T) {
	f := atOpenAI(t, responds("ok"))
	f.request.CacheKey = strings.Repeat("k", 65)
	f.reply()
	if key, _ := decode(t, f.last().body).(object)["prompt_cache_key"].(string); key == "" || len(key) > 64 {
		t.Errorf("sent %q", key)
	}
}

func TestCountsCachedTokens(t *testing.T) {
	for usage, want := range map[string]content.Usage{
		`{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}`:  {Input: 100, CachedInput: 60, CacheWrite: 30},
		`{"prompt_tokens":100,"prompt_cache_hit_tokens":60,"prompt_cache_miss_tokens":40}`:            {Input: 100, CachedInput: 60},
		`{"prompt_tokens":100,"cache_creation_input_tokens":30,"prompt_tokens_details":null}`:         {Input: 100, CacheWrite: 30},
		`{"prompt_tokens":100,"completion_tokens":-5,"prompt_tokens_details":{"cached_tokens":null}}`: {Input: 100},
	} {
		reply := compatible(t, inTurn(events(chunk(object{"content": "ok"}), `{"usage":`+usage+`}`, `{"usage":{"prompt_tokens":0}}`, "[DONE]"))).reply()
		same(t, usage, reply.Usage, want)
	}
}

func TestEachRequestStartsWithTheLast(t *testing.T) {
	for api, reply := range map[string]answer{"chat": callsLookup("a"), "responses": reasonsAndCalls()} {
		f := atOpenAI(t, reply)
		f.cfg.API, f.request.System, f.request.Tools, f.request.CacheKey = api, "Be brief.", []provider.Tool{lookup, bounded}, "key"
		for range 3 {
			f.extend(f.reply())
		}
		for i, later := range f.seen[1:] {
			if earlier := strings.TrimSuffix(f.seen[i].body, "]}"); !strings.HasPrefix(later.body, earlier) {
				t.Errorf("%s does not start with %s", later.body, earlier)
			}
		}
	}
}

func TestAMemoNeverChangesARequest(t *testing.T) {
	for api, reply := range map[string]answer{"chat": callsLookup("a"), "responses": reasonsAndCalls()} {
		f, other, memo := atOpenAI(t, reply), compatible(t, either), &provider.Memo{}
		f.cfg.API, f.request.Tools = api, []provider.Tool{lookup}
		f.extend(f.reply())
		f.extend(f.reply())
		r := &f.request
		for step, change := range []func(){
			func() {},
			func() { f.extend(f.reply()) },
			func() { r.Messages[2].Results[0].Text = strings.Repeat("\"long\"\n\xff", 2000) },
			func() { r.Messages[2].Results[0].IsError = true },
			func() { r.Messages[1].Calls[0].Arguments = []byte(bergen) },
			func() { r.Messages[1].Opaque = nil },
			func() { r.Messages[1].Calls[0].Opaque = nil },
			func() { r.Messages[0].Text = "A summary." },
			func() { r.Messages = append(r.Messages[:1], r.Messages[3:]...) },
			func() { r.System = "Be brief." },
			func() { other.request, other.request.Memo = *r, memo; other.reply() },
		} {
			change()
			r.Memo = memo
			f.reply()
			kept := f.last().body
			r.Memo = nil
			f.reply()
			same(t, api+" at step "+encode(step), kept, f.last().body)
		}
	}
}

func TestSendsAToolThatChangedUnderItsName(t *testing.T) {
	f := compatible(t, either)
	f.request.Tools = []provider.Tool{lookup}
	f.reply()
	f.request.Tools[0].Schema = bounded.Schema
	f.reply()
	f.wantSent(string(bounded.Schema), "tools", 0, "function", "parameters")
}

func TestSendsOnlyUTF8(t *testing.T) {
	f := compatible(t, either)
	f.request.Messages[0].Text = "a\xffb"
	f.reply()
	if body := f.last().body; !strings.Contains(body, "a\uFFFDb") {
		t.Errorf("sent %q", body)
	}
}
