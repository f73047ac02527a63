package llm

import (
	"errors"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/testkit"
)

type object = map[string]any

func TestOnlyAnExplicitApprovalRuns(t *testing.T) {
	t.Parallel()
	text, data := a2a.NewTextPart, func(fields object) *a2a.Part { return a2a.NewDataPart(fields) }
	approve, reject := data(object{"decision_type": "approve"}), data(object{"decision_type": "reject"})
	batch := func(decisions object) *a2a.Part {
		return data(object{"decision_type": "batch", "decisions": decisions})
	}
	for name, c := range map[string]struct {
		parts     []*a2a.Part
		ran       []string
		asksAgain bool
	}{
		"word":                {parts: []*a2a.Part{text(" Approve\n")}, ran: []string{"a", "b"}},
		"denial":              {parts: []*a2a.Part{text("deny")}},
		"yes":                 {parts: []*a2a.Part{text("Yes.")}, ran: []string{"a", "b"}},
		"no":                  {parts: []*a2a.Part{text("no!")}},
		"yes, but":            {parts: []*a2a.Part{text("yes, but only a")}, asksAgain: true},
		"negation":            {parts: []*a2a.Part{text("do not approve")}, asksAgain: true},
		"two words":           {parts: []*a2a.Part{text("approve"), text("deny")}, asksAgain: true},
		"the word batch":      {parts: []*a2a.Part{text("batch")}, asksAgain: true},
		"data":                {parts: []*a2a.Part{approve, text("Approved")}, ran: []string{"a", "b"}},
		"data beats text":     {parts: []*a2a.Part{text("approve"), reject}},
		"two decisions":       {parts: []*a2a.Part{approve, reject}, asksAgain: true},
		"other data":          {parts: []*a2a.Part{text("approve"), data(object{"approved": false})}, asksAgain: true},
		"wrong type":          {parts: []*a2a.Part{data(object{"decision_type": true})}, asksAgain: true},
		"batch":               {parts: []*a2a.Part{batch(object{"a": "reject", "b": "approve"})}, ran: []string{"b"}},
		"half a batch":        {parts: []*a2a.Part{batch(object{"a": "approve"})}, ran: []string{"a"}, asksAgain: true},
		"batch for other ids": {parts: []*a2a.Part{batch(object{"z": "approve"})}, asksAgain: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, turn := newWorld(says("", "a write", "b notes_delete"), says("ok")), newTurn("go")
			w.cfg.RequireApproval = config.Globs{"write", "notes.*"}
			asked := w.run(t, turn)
			testkit.Same(t, []any{asked.State, asked.Wait, len(w.ran)}, []any{a2a.TaskStateInputRequired, w.cfg.ApprovalTimeout, 0})
			w.cfg.RequireApproval = nil // a question outlives the rule that raised it
			turn.say(c.parts...)
			testkit.Same(t, w.run(t, turn).State == a2a.TaskStateInputRequired, c.asksAgain)
			testkit.Same(t, sorted(w.ran), c.ran)
		})
	}
}

func TestMovedApprovalDoesNotCoverALaterCall(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("", "a write"), says("", "b write"), says("ok")), newTurn("go")
	w.cfg.RequireApproval = config.Globs{"write"}
	w.run(t, turn)
	turn.say(a2a.NewTextPart("approve"))
	w.run(t, turn)
	turn.move() // the replica died before it could park the task
	testkit.Same(t, w.run(t, turn).State, a2a.TaskStateInputRequired)
	testkit.Same(t, w.ran, []string{"a"})
}

func TestQuestionOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("", "a write"), says("ok")), newTurn("go")
	w.cfg.RequireApproval = config.Globs{"write"}
	w.run(t, turn)
	w.down = errors.New("down")
	turn.say(a2a.NewTextPart("what?"))
	testkit.Same(t, w.run(t, turn).State, a2a.TaskStateInputRequired)
	turn.say(a2a.NewTextPart("approve"))
	w.run(t, turn)
	testkit.Same(t, w.results(), []string{"The tool is no longer available, so it did not run."})
}

// A tool goes by <server>_<name> only while another server offers the same name, and that one may be down.
func TestGuardOnAClashNameHoldsWithoutTheClash(t *testing.T) {
	t.Parallel()
	w := newWorld(says("", "a write"), says("ok"))
	w.cfg.RequireApproval = config.Globs{"notes_write"}
	testkit.Same(t, []any{w.run(t, newTurn("go")).State, len(w.ran)}, []any{a2a.TaskStateInputRequired, 0})
}
