package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

// stepLines are what the fuzzer changes, and then picks from in any order.
const stepLines = `{"usage":{"model":"m","input":30,"output":4,"usd":0.5,"requestBytes":900,"requestTokens":300}}
{"reply":{"message":{"role":"assistant","calls":[{"id":"a","name":"logs"},{"id":"a","name":"logs"}]},"targets":[{},{}]}}
{"result":{"call":0,"blob":"long","size":9000,"note":"n"}}
{"result":{"call":1,"text":"ends","blob":"b","size":900,"about":"text","media":[{"name":"p","mediaType":"image/png","blob":"p","tokens":9}]}}
{"compaction":{"from":{"task":0,"round":2},"summary":"so far","files":["b"],"pointers":{"task":0,"round":1}}}
{"compaction":{"cut":{"task":1,"round":1},"cutBytes":50,"fileBytes":9,"ceilings":{"m/4000":{"bytes":3000,"tokens":2000}}}}
{"repair":{"answer":"no","request":"again"}}
{"brief":"a note"}
{"childEnd":{"key":"k","usage":[{"model":"n","input":7,"cachedInput":2}]}}
{"usage":{"model":"m","failure":"overflow"}}
{"run":[0,1]}
`

func storedTask(state a2a.TaskState, lines string, picks []byte) task.Stored {
	log, at := task.NewLog("t"), time.Unix(1, 0)
	log.AddLease(1)
	log.AddPrompt(&task.Prompt{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("an earlier question")), ContextID: "c", Agent: "sre", At: at})
	stored := task.Stored{ID: "t", Agent: "sre", State: state, Chunks: [][]byte{log.Encode(task.Mark{}, &task.Status{TaskStatus: a2a.TaskStatus{State: state, Timestamp: &at}})}}
	choices := strings.Split(strings.TrimSuffix(lines, "\n"), "\n")
	for _, pick := range picks[:min(len(picks), 40)] {
		stored.Steps = append(stored.Steps, choices[int(pick)%len(choices)]+"\n"...)
	}
	return stored
}

// FuzzSteps stores any steps in an earlier task and in a running one. They are either found to be damaged, or give a
// request that a model's API takes, before and after a compaction, and usage that adds up.
func FuzzSteps(f *testing.F) {
	testkit.SkipMinimizing(f)
	f.Add(stepLines, []byte{7, 0, 1, 10, 2, 3, 4, 6}, []byte{0, 1, 3, 2, 5, 8}, uint8(0))
	f.Add(stepLines, []byte{1, 2, 3, 9}, []byte{7, 1, 2, 3, 1, 2, 3, 4, 6}, uint8(1))
	for _, changed := range [][2]string{
		{`"from":{"task":0`, `"from":{"task":2`}, {`"input":30`, `"input":-30`}, {`"input":30`, `"input":9007199254740993`}, {`"usd":0.5`, `"usd":1e300`},
	} {
		f.Add(strings.Replace(stepLines, changed[0], changed[1], 1), []byte{0}, []byte{0, 4}, uint8(0))
	}
	f.Fuzz(func(t *testing.T, lines string, earlier, own []byte, ending uint8) {
		c := newConversation(t, Window{Model: "m", Tokens: 4000})
		c.prompt, c.request.Ordinal, c.blobs["long"] = "the prompt", 1, strings.Repeat("x", 9000)
		states := []a2a.TaskState{a2a.TaskStateCompleted, a2a.TaskStateFailed, a2a.TaskStateCanceled, a2a.TaskStateInputRequired}
		if exchange, err := task.ReadExchange(storedTask(states[int(ending)%len(states)], lines, earlier), 0, true); err == nil {
			c.earlier = []task.Exchange{*exchange}
		}
		stored := storedTask(a2a.TaskStateWorking, lines, own)
		log := task.Decode(stored)
		if kept := log.EncodeSteps(task.Mark{}); !bytes.Equal(kept, stored.Steps) {
			t.Fatalf("the steps would be stored again as %s, want %s", kept, stored.Steps)
		}
		checkUsage(t, log.Steps())
		if err := log.Damage(); err != nil {
			if lines == stepLines && !strings.Contains(err.Error(), "not open") {
				t.Fatalf("sound lines gave %v", err)
			}
			return
		}
		c.steps = log.Steps()
		loaded, err := Load(t.Context(), c, c.prompt, c.window, c.options)
		if errors.Is(err, task.ErrUnreadable) {
			return
		}
		c.Transcript = testkit.Must(loaded, err)(t)
		checkCalls(t, c.Messages(), c.prompt)
		c.compact("a summary")
		checkCalls(t, c.Messages(), c.prompt)
	})
}

// checkCalls wants the user to speak first, the prompt to be there, and each call to have a result with an id of its own.
func checkCalls(t *testing.T, messages []content.Message, prompt string) {
	hasPrompt := func(m content.Message) bool { return m.Role == content.User && strings.Contains(m.Text, prompt) }
	if !slices.ContainsFunc(messages, hasPrompt) || messages[0].Role != content.User {
		t.Fatalf("the prompt is gone, or the user does not begin: %.500v", messages)
	}
	var open []string
	used := map[string]bool{}
	for i, message := range append(messages, content.Message{}) {
		var answered []string
		for _, result := range message.Results {
			answered = append(answered, result.CallID)
		}
		if !slices.Equal(answered, open) {
			t.Fatalf("message %d answers the calls %q, want %q", i, answered, open)
		}
		open = nil
		for _, call := range message.Calls {
			if used[call.ID] {
				t.Fatalf("message %d repeats the id %q", i, call.ID)
			}
			used[call.ID], open = true, append(open, call.ID)
		}
	}
}

// checkUsage wants metadata that can be stored, and from which a parent reads what its child spent.
func checkUsage(t *testing.T, steps []task.Step) {
	var metadata map[string]any
	encoded := testkit.Must(json.Marshal(map[string]any{task.UsageKey: task.UsageMetadata(steps)}))(t)
	if err := json.Unmarshal(encoded, &metadata); err != nil {
		t.Fatal(err)
	}
	tokens := func(u content.Usage) [3]int64 { return [3]int64{u.Input, u.CachedInput, u.Output} }
	got := task.Spent(task.Step{ChildEnd: &task.ChildEnd{Usage: task.UsageOf(metadata)}})
	if diff := cmp.Diff(tokens(task.Spent(steps...)), tokens(got)); diff != "" {
		t.Fatalf("%s (-spent +read):\n%s", encoded, diff)
	}
}
