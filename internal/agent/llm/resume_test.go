package llm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

func eventfulWorld() *world {
	w := newWorld(says("First I look.", "r read", "x missing"), says("Now I act.", "w write", "d notes_delete"), says("All is done."))
	w.cfg.RequireApproval = config.Globs{"*.delete"}
	return w
}

// finishTask runs turns until the task ends. It approves when asked, and moves when it must.
func finishTask(t *testing.T, w *world, turn *logTurn) (moves int, err error) {
	t.Helper()
	for {
		outcome, err := w.agent().Run(t.Context(), turn)
		switch {
		case errors.Is(err, errCrashed), errors.Is(err, agent.ErrHandover):
			moves++
			turn.move()
		case outcome.State == a2a.TaskStateInputRequired:
			turn.say(a2a.NewTextPart("approve"))
		default:
			return moves, err
		}
	}
}

func TestCrashAtEveryWrite(t *testing.T) {
	t.Parallel()
	smooth, smoothTurn := eventfulWorld(), newTurn("go")
	if _, err := finishTask(t, smooth, smoothTurn); err != nil {
		t.Fatal(err)
	}
	for _, retry := range []bool{false, true} {
		doubts := map[string]bool{}
		for writes, moves := 0, 1; moves > 0; writes++ {
			w, turn := eventfulWorld(), newTurn("go")
			w.cfg.RetryInterrupted, turn.writesLeft = retry, writes
			var err error
			moves, err = finishTask(t, w, turn)

			ran := slices.Clone(w.ran)
			if retry {
				ran = slices.DeleteFunc(ran, func(id string) bool { return id == "r" })
			} else if len(w.requests) > len(smooth.requests) {
				t.Errorf("a crash after %d writes repeated a model call", writes)
			}
			testkit.Same(t, ran, slices.Compact(slices.Clone(ran)))
			if err != nil {
				failure := failureIn(t, err, "interrupted")
				testkit.Same(t, failure.Kind, content.Interrupted)
				doubts[failure.Reason[strings.LastIndex(failure.Reason, " ")+1:]] = true
				continue
			}
			// A call that was made again is paid for twice if its usage was recorded.
			final := turn.artifact(task.FinalID)
			testkit.Same(t, final.Metadata["total_tokens"], any(task.Spent(turn.Steps()...).Total()))
			final.Metadata = smoothTurn.artifact(task.FinalID).Metadata
			testkit.Same(t, turn.Task().Artifacts, smoothTurn.Task().Artifacts)
			testkit.Same(t, w.requests[len(w.requests)-1].Messages, smooth.requests[2].Messages)
		}
		if retry {
			testkit.Same(t, doubts, map[string]bool{"write.": true, "notes_delete.": true})
		} else {
			testkit.Same(t, doubts, map[string]bool{"call.": true, "read.": true, "write.": true, "notes_delete.": true})
		}
	}
}

func TestHandoverAtEveryStepRepeatsNothing(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("One.", "a leave"), says("Two.", "a leave"), says("Three.")), newTurn("go")
	w.during = func(context.Context) { turn.leaving = true }
	w.add("leave", func(context.Context) tools.Result {
		turn.leaving = true
		return tools.Result{}
	})
	moves, err := finishTask(t, w, turn)
	testkit.Same(t, []any{moves, err, len(w.requests), w.ran}, []any{4, nil, 3, []string{"a", "a_2"}})
	testkit.Same(t, turn.text(task.ResponseID), "One.\n\nTwo.\n\nThree.")
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("Never stored.")), newTurn("go")
	w.cfg.RetryInterrupted = true
	w.during = func(context.Context) { turn.writesLeft = 0 }
	_, err := finishTask(t, w, turn)
	failureIn(t, err, "during a model call")
	testkit.Same(t, len(w.requests), maxStarts)

	w, turn = newWorld(says("", "a fatal")), newTurn("go")
	w.cfg.RetryInterrupted = true
	w.add("fatal", func(context.Context) tools.Result {
		turn.writesLeft = 0
		return tools.Result{}
	}).Repeatable = true
	_, err = finishTask(t, w, turn)
	failureIn(t, err, "fatal")
	testkit.Same(t, w.ran, []string{"a", "a", "a"})
}

func TestAbandonedCallStaysInDoubt(t *testing.T) {
	t.Parallel()
	ctx, abandon := context.WithCancelCause(t.Context())
	w, turn := newWorld(says("", "a cut")), newTurn("go")
	w.add("cut", func(context.Context) tools.Result {
		abandon(task.ErrAbandoned)
		return tools.Result{Text: "canceled", IsError: true}
	})
	if _, err := w.agent().Run(ctx, turn); !errors.Is(err, task.ErrAbandoned) {
		t.Fatal(err)
	}
	turn.move()
	_, err := w.agent().Run(t.Context(), turn)
	failureIn(t, err, "cut")
}

// These are lines of stored format 1, which every later release must go on reading.
func TestStoredCheckpointsStillOpen(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says(""), says("Done.")), newTurn("go")
	stored := task.Stored{ID: "task", State: a2a.TaskStateWorking, Chunks: [][]byte{turn.log.Encode(task.Mark{}, nil)}}
	for _, checkpoint := range []string{
		`{"reply":{"message":{"role":"assistant","calls":[{"id":"a","name":"read","arguments":{}},{"id":"b","name":"write","arguments":{"n":1}}]},` +
			`"inputTokens":5,"outputTokens":2,"targets":[{"id":"a","source":"notes","tool":"read"},{"id":"b","source":"notes","tool":"write"}]}}`,
		`{"start":[0]}`,
		`{"result":{"call":0,"text":"stored"}}`,
		`{"asked":[1]}`,
	} {
		stored.Chunks = append(stored.Chunks, []byte(`{"checkpoint":`+checkpoint+"}\n"))
	}
	turn.log = task.Decode(stored)
	testkit.Same(t, turn.log.Damage(), nil)
	turn.say(a2a.NewTextPart("approve"))
	w.run(t, turn)
	testkit.Same(t, w.results(), []string{"stored", `write {"n":1}`})
	testkit.Same(t, turn.artifact(task.FinalID).Metadata["total_tokens"], any(int64(18)))
}
