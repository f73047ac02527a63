package children_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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

func TestAChildThatIsApprovedLateWaitsForItsPartOfTheBudget(t *testing.T) {
	t.Parallel()
	approver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"approved":true}`) }))
	t.Cleanup(approver.Close)
	c := newCrew(t)
	c.agents["lead"] = c.model.AgentTOML("lead", "max_task_tokens = 5000") +
		"[external_agents]\nkid = { agent = 'kid' }\nmiddle = { agent = 'middle' }\n" +
		fmt.Sprintf("[hitl]\nrequire_approval = ['middle']\n[hitl.route]\nmode = 'webhook'\nurl = %q\n", approver.URL)
	done := c.start(t).Send(t, a2atest.Text(ask("kid", "echo first")+"&"+ask("middle", "echo second")))
	a2atest.WantAnswer(t, done, "first | second")
}
