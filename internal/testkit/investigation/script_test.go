package investigation

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

func TestTheScriptRunsItsRoundsAndThenAnswers(t *testing.T) {
	c := Case{Number: 7, Rounds: 45, LogBytes: LogBytes}
	reply := testkit.Must(Next(Message{Text: c.Question()}, true))(t)
	calls := 0
	for ; reply.Tool != "" && calls <= c.Rounds; calls++ {
		var s search
		if err := json.Unmarshal([]byte(reply.Arguments), &s); err != nil {
			t.Fatal(err)
		}
		result := logs(s.Incident, s.Page, s.MaxBytes)
		if !json.Valid([]byte(result)) || len(result) < LogBytes || len(result) > LogBytes+256 {
			t.Fatalf("got %d bytes that start %.200q, want about %d of JSON", len(result), result, LogBytes)
		}
		reply = testkit.Must(Next(Message{CallID: reply.CallID, Text: result}, true))(t)
	}
	if words := len(strings.Fields(reply.Text)); calls != c.Rounds || reply.Text != c.Answer() || words != 200 {
		t.Errorf("got %d calls and then %d words, %.40q; want %d calls and the 200-word answer", calls, words, reply.Text, c.Rounds)
	}
}

func TestTheScriptJudgesTheLastMessage(t *testing.T) {
	c := Case{Number: 7, Rounds: 1, LogBytes: LogBytes}
	id, whole := c.after(0).CallID, logs(7, 1, LogBytes)
	for _, test := range []struct {
		name  string
		last  Message
		tools bool
		// want starts the reply, and is empty for an error.
		want string
	}{
		{"a pointer", Message{id, pointerOpening + "logs.json'"}, true, "Incident 7"},
		{"cut logs", Message{id, whole[:1000]}, true, ""},
		{"another round's logs", Message{id, logs(7, 2, LogBytes)}, true, ""},
		{"other text", Message{Text: "Go on."}, true, ""},
		{"a question that needs no tools", Message{Text: Case{Number: 8}.Question()}, false, "Incident 8"},
		{"a transcript to summarize", Message{Text: Case{Number: 8}.Question() + "\nSummarize this."}, false, "Summary"},
	} {
		reply, err := Next(test.last, test.tools)
		if (err != nil) != (test.want == "") || !strings.HasPrefix(reply.Text, test.want) {
			t.Errorf("%s: got %.40q and error %v, want %q", test.name, reply.Text, err, test.want)
		}
	}
}
