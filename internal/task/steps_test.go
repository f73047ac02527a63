package task_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

const oneRound = `{"start":{"model":"m","bytes":9},"at":1}
{"usage":{"model":"m","requestBytes":9,"requestTokens":3}}
{"reply":{"message":{"role":"assistant","calls":[{"id":"a","name":"logs","arguments":{}}]},"targets":[{"id":"a","source":"s","tool":"logs"}]}}
{"question":[0]}
{"decision":{"call":0,"approved":true},"turn":1}
{"run":[0],"turn":1}
{"result":{"call":0,"blob":"logs_0_1","size":900},"turn":1}
{"compaction":{"from":{"task":0,"round":2},"summary":"so far"},"turn":1}
`

// format1 is a log in stored format 1 with these lines after its prompt.
func format1(lines ...string) string {
	_, prompt, _ := strings.Cut(string(started().Encode(task.Mark{}, nil)), "\n")
	return `{"lease":7}` + "\n" + prompt + strings.Join(lines, "\n") + "\n"
}

// wantCallsInRange checks what readers of steps take for granted.
func wantCallsInRange(t *testing.T, steps []task.Step) {
	calls := 0
	for i, step := range steps {
		if step.Reply != nil {
			calls = min(len(step.Reply.Targets), len(step.Reply.Message.Calls))
		}
		named := slices.Concat(step.Run, step.Question)
		if step.Result != nil {
			named = append(named, step.Result.Call)
		}
		if len(named) > 0 && (slices.Min(named) < 0 || slices.Max(named) >= calls) {
			t.Fatalf("step %d names the calls %v of a round of %d", i, named, calls)
		}
	}
}

func TestDamagedStepsMakeAnExchangeUnreadable(t *testing.T) {
	stored := working(started().Encode(task.Mark{}, nil))
	stored.Steps = []byte(oneRound)
	testkit.Must(task.ReadExchange(stored, 0, false))(t)
	for old, damaged := range map[string]string{
		`{"question":`:        `{"question"`,
		`"result":{"call":0`:  `"result":{"call":1`,
		`"from":{"task":0`:    `"from":{"task":1`,
		`"targets":[{"id":"a`: `"targets":[{},{"id":"a`,
	} {
		stored.Steps = []byte(strings.Replace(oneRound, old, damaged, 1))
		if _, err := task.ReadExchange(stored, 0, false); !errors.Is(err, task.ErrUnreadable) {
			t.Errorf("with %s: got %v, want %v", damaged, err, task.ErrUnreadable)
		}
	}
}

func TestARefusalIsReadFromTheReasonOnlyInFormat1(t *testing.T) {
	const tooLong = "The conversation is too long for the model's context window."
	failure := func(reason string) string {
		last := status(a2a.TaskStateFailed)
		last.Message = &a2a.Message{ID: "why", Role: a2a.MessageRoleAgent, Parts: text(reason)}
		return strings.TrimSpace(string(task.NewLog("t").Encode(task.Mark{}, last)))
	}
	const toolCall = `{"artifact":{"artifact":{"artifactId":"tool_call_a","parts":[{"data":{}}]}}}`
	for name, c := range map[string]struct {
		log  string
		want []content.Kind
	}{
		"too long": {format1(failure(tooLong)), []content.Kind{content.Overflow}},
		"filtered": {format1(failure("The model or its provider's content filter refused to answer.")), []content.Kind{content.Filtered}},
		"rejected": {format1(failure("The model provider rejected the request.")), []content.Kind{content.Rejected}},

		"an outage":         {log: format1(failure("The model provider could not be reached."))},
		"after a tool call": {log: format1(toolCall, failure(tooLong))},
		"format 2":          {log: string(started().Encode(task.Mark{}, nil)) + failure(tooLong)},
	} {
		t.Run(name, func(t *testing.T) {
			stored := working([]byte(c.log))
			stored.State = a2a.TaskStateFailed
			var got []content.Kind
			for _, step := range testkit.Must(task.ReadExchange(stored, 0, false))(t).Steps {
				got = append(got, step.Usage.Failure)
			}
			same(t, got, c.want)
		})
	}
}

// Format 1 decodes a lease as a number, so its release refuses every log that this one has written to.
func TestALeaseIsNotStoredAsFormat1ReadsIt(t *testing.T) {
	log := task.Decode(working([]byte(format1(`{"checkpoint":{"model":true}}`))))
	stored := log.Mark()
	log.AddLease(8)
	same(t, string(log.Encode(stored, nil)), `{"lease":{"token":8}}`+"\n")
}
