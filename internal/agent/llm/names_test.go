package llm

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestModelNames(t *testing.T) {
	t.Parallel()
	testkit.Same(t, modelNames([]task.ToolRef{
		{Source: "a", Tool: "get-sum"}, {Source: "a", Tool: "_files/read.v2_"}, {Source: "a", Tool: "2fa"}, {Source: "a", Tool: "-x"}, {Source: "a", Tool: "日本"}, {Source: "a", Tool: "search"}, {Source: "b", Tool: "search"},
	}), []string{"get-sum", "files_read_v2", "tool_2fa", "tool_-x", "tool_", "a_search", "b_search"})
}

func TestModelNamesAreValidDistinctAndIndependentOfOrder(t *testing.T) {
	t.Parallel()
	valid := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	pieces := []string{"a", "b", "_", ".", "1", "-", "é", strings.Repeat("x", 62)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var refs []task.ToolRef
		for range 30 {
			ref := task.ToolRef{Source: pieces[random.IntN(2)]}
			for range 1 + random.IntN(3) {
				ref.Tool += pieces[random.IntN(len(pieces))]
			}
			if !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
		names := modelNames(refs)
		if slices.ContainsFunc(names, func(name string) bool { return !valid.MatchString(name) }) || len(slices.Compact(sorted(names))) != len(refs) {
			t.Fatalf("%q became %q", refs, names)
		}
		slices.Reverse(refs)
		slices.Reverse(names)
		testkit.Same(t, modelNames(refs), names)
	}
}
