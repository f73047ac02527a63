package llm

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

func TestWhichToolsAPatternGuards(t *testing.T) {
	t.Parallel()
	for pattern, want := range map[string][]string{
		"Notes-Delete": {"notes_delete"},
		"NOTES.DEL*":   {"notes_delete"},
		"notes-WRITE":  {"write"},
		"read":         {"read"},
		"wirte":        {"notes_delete", "write"},
		"wirte*":       nil,
		"hidden":       nil,
	} {
		w := newWorld()
		w.tools[0].ReadOnly = true
		w.add("hidden", nil)
		w.cfg.RequireApproval, w.cfg.MCPFilter = config.Globs{pattern}, config.Globs{"read", "write", "notes*"}
		offered, warnings, err := w.agent().(*Agent).Offered(t.Context(), &task.Request{})
		var guarded []string
		for _, tool := range offered {
			if tool.Guarded {
				guarded = append(guarded, tool.Name)
			}
		}
		testkit.Same(t, []any{pattern, sorted(guarded), len(warnings) > 0, err}, []any{pattern, want, pattern == "wirte", nil})
	}
}

func TestMistypedPatternIsExplained(t *testing.T) {
	t.Parallel()
	w := newWorld(says("", "a read", "b write"))
	w.tools[0].ReadOnly, w.cfg.RequireApproval = true, config.Globs{"wirte"}
	var logs bytes.Buffer
	guarded := New(w.cfg, []provider.Model{w}, []tools.Source{w}, slog.New(slog.NewTextHandler(&logs, nil)))
	for range 2 {
		outcome, err := guarded.Run(t.Context(), newTurn("go"))
		testkit.Same(t, err, nil)
		testkit.Contains(t, task.MessageText(outcome.Message), "- write ", `"wirte", which matches no tool and may be mistyped`)
	}
	testkit.Same(t, []any{w.ran, strings.Count(logs.String(), "may be mistyped")}, []any{[]string{"a", "a"}, 1})
}

// otherSource is a second server.
type otherSource struct{ *world }

func (otherSource) Name() string { return "other" }

func TestPatternForAServerThatIsDownIsNotMistyped(t *testing.T) {
	t.Parallel()
	w, other := newWorld(says("", "a write"), says("done")), otherSource{&world{down: errors.New("down")}}
	w.cfg.RequireApproval = config.Globs{"drain"}
	outcome, err := New(w.cfg, []provider.Model{w}, []tools.Source{w, other}, slog.New(slog.DiscardHandler)).Run(t.Context(), newTurn("go"))
	testkit.Same(t, []any{outcome, err, w.ran}, []any{task.Outcome{}, nil, []string{"a"}})
}
