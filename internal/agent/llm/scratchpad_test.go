package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

const pointerStart = "[scratchpad: output saved to '"

// logOf is so many bytes of lines, and ends with FATAL.
func logOf(size int) string {
	return strings.Repeat("all is well so far\n", size/19+1)[:size-6] + "\nFATAL"
}

func (w *world) addText(name, text string) {
	w.add(name, func(context.Context) tools.Result { return tools.Result{Text: text} })
}

func asks(tool, arguments string) content.Message {
	return content.Message{Role: content.Assistant, Calls: []content.Call{{ID: "id", Name: tool, Arguments: json.RawMessage(arguments)}}}
}

// counting has the model count 2.5 bytes a token, which is also what the gateway assumes at first.
func counting(replies ...content.Message) *world {
	w := newWorld(replies...)
	w.bytesPerToken = 2.5
	return w
}

func TestWhichResultsGoToTheScratchpad(t *testing.T) {
	t.Parallel()
	perServer := []config.Threshold{{Pattern: "pods", MinTokens: 1}, {Pattern: "log?", MinTokens: 400}}
	for name, c := range map[string]struct {
		size          int
		thresholds    []config.Threshold
		failed, saved bool
	}{
		"under a tenth of the window": {size: 24_800},
		"over it":                     {size: 25_200, saved: true},
		"an error over it":            {size: 25_200, failed: true, saved: true},
		"under min_tokens":            {size: 950, thresholds: perServer},
		"over min_tokens":             {size: 1050, thresholds: perServer, saved: true},
		"an error over min_tokens":    {size: 1050, thresholds: perServer, failed: true},
		"under a high min_tokens":     {size: 40_000, thresholds: []config.Threshold{{Pattern: "*", MinTokens: 20_000}}},
		"too large for its round":     {size: 90_000, thresholds: []config.Threshold{{Pattern: "*", MinTokens: 1e6}}, saved: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, turn := counting(says("", "a logs"), says("done")), newTurn("go")
			w.add("logs", func(context.Context) tools.Result { return tools.Result{Text: logOf(c.size), IsError: c.failed} })
			w.cfg.MCPServers[0].Scratchpad = c.thresholds
			w.run(t, turn)
			shown := w.results()[0]
			testkit.Same(t, turn.blobs["logs_0_1"], logOf(c.size))
			if !c.saved {
				testkit.Same(t, []any{shown, len(w.requests[1].Tools)}, []any{logOf(c.size), 4})
				return
			}
			testkit.Same(t, []int{len(w.requests[0].Tools), len(w.requests[1].Tools)}, []int{4, 12})
			testkit.Contains(t, shown, pointerStart+"logs_0_1'", "]\nall is well", "\n[...]\n", "\nFATAL")
		})
	}
}

func TestResultsOfARoundAreBoundedTogether(t *testing.T) {
	t.Parallel()
	for _, enabled := range []bool{true, false} {
		var calls []string
		for i := range 30 {
			calls = append(calls, fmt.Sprint(i, " logs"))
		}
		w := counting(says("", calls...), says("done"))
		w.cfg.Scratchpad.Enabled = enabled
		w.addText("logs", logOf(20_000))
		w.run(t, newTurn("go"))
		shown := strings.Join(w.results(), "")
		testkit.Same(t, strings.Count(shown, "FATAL"), 30)
		if len(shown) > 67_000 {
			t.Errorf("the results take %d bytes, of room for 200,000", len(shown))
		}
	}
}

func TestWithNoScratchpadALargeResultIsCut(t *testing.T) {
	t.Parallel()
	w := counting(says("", "a logs"), asks("grep", `{"file":"logs_0_1","pattern":"FATAL"}`), says("done"))
	w.cfg.Scratchpad.Enabled = false
	w.addText("logs", logOf(2<<20))
	w.run(t, newTurn("go"))
	shown := w.requests[1].Messages[2].Results[0].Text
	testkit.Contains(t, shown, "[The result has 2097152 bytes, and is cut to fit the context window.]\nall is well", "\nFATAL")
	testkit.Same(t, []any{len(w.requests[1].Tools), w.results()}, []any{4, []string{`There is no tool named "grep".`}})
}

func TestMaxExtractionTokensBoundsARead(t *testing.T) {
	t.Parallel()
	for tokens, most := range map[int]int{1000: 2500, 1_000_000: 25_100} {
		w := counting(says("", "a logs"), asks("head", `{"file":"logs_0_1","lines":100000}`), says("done"))
		w.cfg.Scratchpad.MaxExtractionTokens = tokens
		w.addText("logs", logOf(1<<20))
		w.run(t, newTurn("go"))
		testkit.Contains(t, w.results()[0], "head_too_large")
		if size := len(w.results()[0]); size > most || size < most*3/4 {
			t.Errorf("a read of %d tokens gave %d bytes, want nearly %d", tokens, size, most)
		}
	}
}

func TestDepthBonusComesWithThePointer(t *testing.T) {
	t.Parallel()
	for size, toolCalls := range map[int]int{100: 2, 100_000: 5} {
		w := counting(says("", "a logs"))
		w.cfg.TurnDepth, w.cfg.Scratchpad.DepthBonus = 1, 3
		w.addText("logs", logOf(size))
		testkit.Same(t, w.run(t, newTurn("go")), stoppedBy("turn_depth"))
		testkit.Same(t, len(w.ran), toolCalls)
	}
}

func TestServersToolsKeepTheirNames(t *testing.T) {
	t.Parallel()
	const arguments = `{"file":"logs_0_1","pattern":"FATAL","context":0}`
	w := counting(says("", "a logs"), asks("grep", arguments), asks("read", arguments), asks("scratchpad_grep", arguments), asks("scratchpad_read", arguments), says("done"))
	w.cfg.RequireApproval = config.Globs{"scratchpad_*"}
	w.addText("logs", logOf(100_000))
	w.addText("grep", "the server's grep")
	w.run(t, newTurn("go"))
	result := func(round int) string { return w.requests[5].Messages[2*round].Results[0].Text }
	testkit.Contains(t, result(1), "Use tools such as scratchpad_grep ")
	testkit.Same(t, []string{result(2), result(3)}, []string{"the server's grep", "read " + arguments})
	testkit.Contains(t, result(4), ":FATAL")
	testkit.Contains(t, result(5), "too_large")
}
