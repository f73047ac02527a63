package registry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/registry"
)

// Anthropic's published rules. Prices are multiples of that of plain input.
const (
	cacheLookBack     = 20
	cacheLeastTokens  = 4096
	cacheWritePrice   = 1.25
	cacheReadPrice    = 0.1
	bytesInCacheToken = 4
)

// promptCache bills requests by those rules.
type promptCache struct {
	entries          map[string]bool
	billed, uncached float64
}

// charge reads the longest entry near a mark, and writes one at each mark.
func (c *promptCache) charge(p *prompt) (usage content.Usage) {
	tokens := func(b block) int64 { return int64(b.size / bytesInCacheToken) }
	usage.Input = tokens(p.last())
	var written []string
	var cachedUpTo int64
	for i, b := range p.blocks {
		if !b.marked || tokens(b) < cacheLeastTokens {
			continue
		}
		for _, near := range p.blocks[max(0, i-cacheLookBack+1) : i+1] {
			if c.entries[near.digest] {
				usage.CachedInput = tokens(near)
			}
		}
		written, cachedUpTo = append(written, b.digest), tokens(b)
	}
	for _, key := range written {
		c.entries[key] = true
	}
	usage.CacheWrite = cachedUpTo - usage.CachedInput
	c.uncached += float64(usage.Input)
	c.billed += float64(usage.Input-cachedUpTo) + cacheWritePrice*float64(usage.CacheWrite) + cacheReadPrice*float64(usage.CachedInput)
	return usage
}

func manyTools(count int) []provider.Tool {
	tools := make([]provider.Tool, count)
	for i := range tools {
		tools[i] = provider.Tool{Name: fmt.Sprint("tool_", i), Description: strings.Repeat("Reads logs. ", 40), Schema: addTool.Schema}
	}
	return tools
}

func onClaude(t *testing.T, test func(t *testing.T, name string)) {
	eachProvider(t, test, "openai", "openrouter", "ollama", "gemini")
}

// run makes calls with one model, which can so keep what it learns. It answers each tool call with a text,
// and each answer with a new prompt.
func (f *fixture) run(calls int, result string) {
	f.t.Helper()
	model, err := registry.New(f.t.Context(), &f.cfg, f.options)
	if err != nil {
		f.t.Fatal(err)
	}
	f.request.Memo = &provider.Memo{}
	for range calls {
		reply, err := model.Stream(f.t.Context(), &f.request, func(string) error { return nil })
		if err != nil || reply.DroppedOpaque {
			f.t.Fatalf("got %+v, %v", reply, err)
		}
		if len(reply.Message.Calls) > 0 {
			f.answerCalls(reply, slices.Repeat([]content.Result{{Text: result}}, len(reply.Message.Calls))...)
		} else {
			f.request.Messages = append(f.request.Messages, reply.Message, content.Message{Role: content.User, Text: "And then?"})
			f.request.Memo = &provider.Memo{}
		}
	}
}

func TestThirtyRoundsCostAFifth(t *testing.T) {
	onClaude(t, func(t *testing.T, name string) {
		for what, row := range map[string]struct {
			parallel, roundsInTurn int
			system                 string
		}{
			"one call a round":     {1, 31, "Investigate."},
			"25 calls a round":     {25, 31, "Investigate."},
			"over six turns":       {25, 5, "Investigate."},
			"and no system prompt": {1, 31, ""},
		} {
			cache := promptCache{entries: map[string]bool{}}
			var previous content.Usage
			f := serveStrictly(t, name, currentModels[name], func(x *roundTrip, p *prompt) {
				usage := cache.charge(p)
				if usage.CachedInput != previous.Input {
					t.Errorf("%s: request %d read %d tokens of the %d before it", what, x.number, usage.CachedInput, previous.Input)
				}
				previous = usage
				x.think("Next.", p.signature())
				if x.number%row.roundsInTurn == 0 {
					x.answer("Found it.")
					return
				}
				for i := range row.parallel {
					x.call(fmt.Sprintf("toolu_%d_%d", x.number, i), "tool_1", `{"x":1,"b":2,"a":3}`)
				}
				x.end(complete)
			})
			f.request.System, f.request.Tools, f.request.CacheKey = row.system, manyTools(40), "agent"
			f.run(31, strings.Repeat("x", 12000/row.parallel))
			saving := cache.uncached / cache.billed
			if saving < 5 {
				t.Errorf("%s: billed %.0f of %.0f tokens", what, cache.billed, cache.uncached)
			}
			t.Logf("%s: %.1f times less", what, saving)
		}
	})
}

func TestConversationsShareTheCacheOfToolsAndSystemPrompt(t *testing.T) {
	onClaude(t, func(t *testing.T, name string) {
		for _, system := range []string{"Investigate.", ""} {
			cache := promptCache{entries: map[string]bool{}}
			var usage content.Usage
			f := serveStrictly(t, name, currentModels[name], func(x *roundTrip, p *prompt) { usage = cache.charge(p); x.answer("ok") })
			f.request.System, f.request.Tools, f.request.CacheKey = system, manyTools(40), "agent"
			f.reply()
			f.request.Messages[0].Text = "Another question."
			f.reply()
			if usage.Input-usage.CachedInput > 20 {
				t.Errorf("with system prompt %q, the second conversation used %+v", system, usage)
			}
		}
	})
}

func TestAsksForNoCacheThatIsNotWanted(t *testing.T) {
	onClaude(t, func(t *testing.T, name string) {
		for what, change := range map[string]func(f *fixture){
			"caching is off":        func(f *fixture) { f.cfg.NoPromptCaching = true },
			"the start is one-time": func(f *fixture) { f.request.CacheKey = "" },
		} {
			f := serveStrictly(t, name, currentModels[name], func(x *roundTrip, p *prompt) {
				if marks := p.marks(); len(marks) > 0 {
					t.Errorf("%s, yet these are marked: %+v", what, marks)
				}
				x.answer("ok")
			})
			f.request.System, f.request.Tools, f.request.CacheKey = "Be brief.", []provider.Tool{addTool}, "agent"
			change(f)
			f.run(2, "")
		}
	})
}

func TestLeavesCachingToAnOperatorWhoSetsIt(t *testing.T) {
	t.Parallel()
	f := serve(t, "anthropic", func(x *roundTrip) { x.answer("ok") })
	f.cfg.AdditionalParams = object{"cache_control": object{"type": "ephemeral", "ttl": "1h"}}
	f.request.System, f.request.CacheKey = "Be brief.", "agent"
	f.reply()
	f.wantSent(`{"type":"ephemeral","ttl":"1h"}`, "cache_control")
	if sent := string(f.seen()[0].body); strings.Count(sent, "cache_control") != 1 {
		t.Errorf("sent %s", sent)
	}
}

func TestBedrockSendsOnlyTheCachePointsThatAModelTakes(t *testing.T) {
	t.Parallel()
	const profile = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2c3"
	for _, row := range []struct {
		configured, served  string
		requests, lastMarks int
	}{
		{"global.anthropic.claude-haiku-4-5-20251001-v1:0", "claude", 3, 3},
		{"anthropic.claude-3-haiku-20240307-v1:0", "without a cache", 3, 0},
		{"us.meta.llama4-scout-17b-instruct-v1:0", "llama", 3, 0},
		{"us.amazon.nova-2-lite-v1:0", "nova", 3, 1},
		{profile, "claude", 3, 3},
		{profile, "llama", 4, 0},
		{profile, "nova", 4, 0},
	} {
		marks := 0
		f := serveStrictly(t, "bedrock", row.served, func(x *roundTrip, p *prompt) {
			marks = len(p.marks())
			x.call(fmt.Sprint("tooluse_", x.number), "add", `{}`)
			x.end(complete)
		})
		f.cfg.Model = row.configured
		f.request.System, f.request.Tools, f.request.CacheKey = "Be brief.", []provider.Tool{addTool}, "agent"
		f.run(3, "3")
		if len(f.seen()) != row.requests || marks != row.lastMarks {
			t.Errorf("%+v: got %d requests, the last with %d cache points", row, len(f.seen()), marks)
		}
	}
}
