package children_test

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestATreeIsBoundedAsAWhole(t *testing.T) {
	t.Parallel()
	c := newCrew(t).onRedis(t)
	a := c.start(t, "--max-tree-tasks", "10")
	together := func(n int, call string) string { return call + strings.Repeat("&"+call, n-1) }
	leaf := func(note string) string { return ask("kid", "write_note "+note) }

	// Of the 1 + 2 + 8 tasks that are asked for, each middle one may be three with its children.
	wide := a.Send(t, a2atest.Text(together(2, ask("middle", together(4, leaf("wide"))))))
	testkit.Contains(t, a2atest.ArtifactText(wide, "final"), "It could not be started", "--max-tree-tasks")
	storetest.Equal(t, []any{c.runs("write_note", "wide"), wide.Metadata["descendants"]}, []any{4, 6.0})

	// What an ended child did not use comes back, so the last round gets all that is left.
	long := a.Send(t, a2atest.Text(ask("middle", together(2, leaf("early")))+";"+together(8, leaf("late"))))
	storetest.Equal(t, []any{c.runs("write_note", "early"), c.runs("write_note", "late"), long.Metadata["descendants"]}, []any{2, 6, 9.0})
}
