package turn_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/turn"
)

// sleeper ignores its context, sleeps for as long as its prompt says, and answers.
func sleeper(_ context.Context, t agent.Turn) (task.Outcome, error) {
	duration, err := time.ParseDuration(task.MessageText(t.Request().Message))
	if err != nil {
		panic(err)
	}
	time.Sleep(duration)
	return task.Outcome{}, say(t, "answer")
}

func TestAnAnswerWithinTheSettleTimeWins(t *testing.T) {
	run(t, sleeper, func(t *testing.T, a, b *replica) {
		// The second waits over ten minutes in the queue, which does not count.
		first, second, third := a.send("10m34s"), b.send("9m"), a.send("10m36s")
		testkit.Same(t, outcome(t, first), completed("answer"))
		testkit.Same(t, outcome(t, second), completed("answer"))
		began := time.Now()
		testkit.Same(t, outcome(t, third), failed(turn.TimedOut, ""))
		testkit.Same(t, time.Since(began), timeout+settle)
	})
}

func TestTheAgentIsToldAtTheTimeout(t *testing.T) {
	run(t, func(ctx context.Context, t agent.Turn) (task.Outcome, error) {
		<-ctx.Done()
		_ = say(t, fmt.Sprint(context.Cause(ctx), ", ", t.Settling().Err()))
		return task.Outcome{}, t.Begin(task.Step{Start: &task.ModelStart{}})
	}, func(t *testing.T, a, _ *replica) {
		began := time.Now()
		testkit.Same(t, outcome(t, a.send("go")), failed(turn.TimedOut, "the turn timed out, <nil>"))
		testkit.Same(t, time.Since(began), timeout)
	})
}

func TestAPanicFailsOnlyItsTask(t *testing.T) {
	run(t, sleeper, func(t *testing.T, a, _ *replica) {
		panicked, next := a.send("not a duration"), a.send("1s")
		testkit.Same(t, task.MessageText(panicked.Task().Status.Message), "The agent failed because of an internal error.")
		testkit.Same(t, outcome(t, panicked), failed(turn.Failed, ""))
		testkit.Same(t, outcome(t, next), completed("answer"))
	})
}

func TestAnAgentThatGoesOnCannotUndoACancel(t *testing.T) {
	run(t, sleeper, func(t *testing.T, a, b *replica) {
		key := a.send("1m").Key()
		began := time.Now()
		canceled, err := b.Cancel(t.Context(), key, nil, nil)
		is(t, err, nil)
		testkit.Same(t, time.Since(began), 0)
		time.Sleep(time.Hour)
		testkit.Same(t, canceled.Status.State, a2a.TaskStateCanceled)
		testkit.Same(t, a.follow(key).Task(), canceled)
	})
}

// talker says 300 numbered words, 20 ms apart.
func talker(_ context.Context, t agent.Turn) (task.Outcome, error) {
	if t.Request().Recovered {
		return task.Outcome{}, &content.Failure{Reason: "cut off", Kind: content.Interrupted}
	}
	for i := range 300 {
		if err := say(t, fmt.Sprint("wörd", i, " ")); err != nil {
			return task.Outcome{}, err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return task.Outcome{}, nil
}

func TestDeltasAreStoredInBatches(t *testing.T) {
	run(t, talker, func(t *testing.T, a, _ *replica) {
		testkit.Same(t, len(strings.Fields(assemble(t, a.send("go").FromTurnStart()))), 300)
		testkit.AtMost(t, a.writes.Load(), 19)
	})
}

func TestEverySubscriberAssemblesTheStoredAnswer(t *testing.T) {
	for seed := range uint64(10) {
		run(t, talker, func(t *testing.T, a, b *replica) {
			sent := a.send("go")
			key, answers := sent.Key(), make([]string, 20)
			var subscribers sync.WaitGroup
			for i := range answers {
				subscribers.Go(func() {
					random := rand.New(rand.NewPCG(seed, uint64(i)))
					dawdle := func(most int) { time.Sleep(time.Duration(random.IntN(most)) * time.Millisecond) }
					var r reader
					dawdle(7000)
					for more := true; more; dawdle(500) {
						stream, err := []*replica{a, b}[random.IntN(2)].follow(key).From(t.Context(), r.cursor, false)
						is(t, err, nil)
						for batches := 1 + random.IntN(20); more && batches > 0; batches-- {
							more = r.read(t, stream)
							dawdle(100)
						}
						stream.Close()
					}
					answers[i] = r.text
				})
			}
			subscribers.Wait()
			stored := outcome(t, b.follow(key))
			testkit.Same(t, len(strings.Fields(stored[2])), 300)
			for _, answer := range answers {
				testkit.Same(t, completed(answer), stored)
			}
		})
	}
}

func TestAReplicaThatIsCutOffCanOverwriteNothing(t *testing.T) {
	run(t, talker, func(t *testing.T, a, b *replica) {
		running, queued := a.send("go"), a.send("next")
		key, stream := running.Key(), running.FromTurnStart()
		time.Sleep(2 * time.Second)
		a.cut.Store(true)
		began := time.Now()
		ended := outcome(t, b.follow(key))
		testkit.AtMost(t, time.Since(began), 15*time.Second)
		testkit.Same(t, ended, failed(turn.Interrupted, ended[2]))
		if text := ended[2]; !strings.HasPrefix(text, "wörd0 wörd1 ") || strings.Contains(text, "299") {
			t.Errorf("kept %q, want the start of the answer and not its end", text)
		}
		_, err := b.try("go", nil)
		is(t, err, turn.ErrInDoubt)

		a.cut.Store(false)
		testkit.Same(t, assemble(t, stream), ended[2]) // its own reader saw more, and is put right
		testkit.Same(t, outcome(t, a.follow(key)), ended)
		testkit.Same(t, outcome(t, queued)[0], "TASK_STATE_COMPLETED")
	})
}

func TestTextThatWasNeverStoredIsTakenBack(t *testing.T) {
	run(t, talker, func(t *testing.T, a, b *replica) {
		running := a.send("go")
		a.cut.Store(true)
		stream := running.FromTurnStart()
		testkit.Same(t, outcome(t, b.follow(running.Key())), failed(turn.Interrupted, ""))
		a.cut.Store(false)
		testkit.Same(t, assemble(t, stream), "")
	})
}

func TestACancelDoesNotWaitForADeadHolder(t *testing.T) {
	run(t, talker, func(t *testing.T, a, b *replica) {
		key := a.send("go").Key()
		a.cut.Store(true)
		began := time.Now()
		canceled, err := b.Cancel(t.Context(), key, nil, nil)
		is(t, err, nil)
		testkit.Same(t, canceled.Status.State, a2a.TaskStateCanceled)
		testkit.AtMost(t, time.Since(began), 2*time.Second)
	})
}

// stepper takes four steps of a second each, and goes on from those that are recorded.
func stepper(steps *atomic.Int64) script {
	return func(_ context.Context, t agent.Turn) (task.Outcome, error) {
		for step := task.Spent(t.Steps()...).Output; step < 4; step++ {
			if err := t.Begin(task.Step{Start: &task.ModelStart{}}); err != nil {
				return task.Outcome{}, err
			}
			steps.Add(1)
			time.Sleep(time.Second)
			if err := errors.Join(say(t, fmt.Sprint(step)), t.Record(task.Step{Usage: &task.ModelUsage{Usage: content.Usage{Output: 1}}})); err != nil {
				return task.Outcome{}, err
			}
		}
		return task.Outcome{}, nil
	}
}

func TestNoStepStartsWhileTheStoreIsAway(t *testing.T) {
	var steps atomic.Int64
	run(t, stepper(&steps), func(t *testing.T, a, _ *replica) {
		follower := a.send("go")
		a.cut.Store(true)
		time.Sleep(5 * time.Second)
		testkit.Same(t, steps.Load(), 1)
		a.cut.Store(false)
		testkit.Same(t, outcome(t, follower), completed("0123"))
	})
}

func TestDrainingHandsOverAtTheNextStep(t *testing.T) {
	var steps atomic.Int64
	run(t, stepper(&steps), func(t *testing.T, a, _ *replica) {
		stream, queued := a.send("go").FromTurnStart(), a.send("next")
		began := time.Now()
		a.Drain(t.Context())
		testkit.Same(t, time.Since(began), time.Second)
		_, err := a.try("late", nil)
		is(t, err, follow.ErrShuttingDown)
		testkit.Same(t, assemble(t, stream), "0123")
		testkit.Same(t, outcome(t, queued), completed("0123"))
		testkit.Same(t, steps.Load(), 8)
	})
}

func TestALongModelCallMovesEarlyAndAShortOneFinishes(t *testing.T) {
	for duration, want := range map[string][]int64{"6s": {1, 6}, "40s": {2, 47}} {
		var calls atomic.Int64
		run(t, func(ctx context.Context, t agent.Turn) (task.Outcome, error) {
			if err := t.Begin(task.Step{Start: &task.ModelStart{}}); err != nil {
				return task.Outcome{}, err
			}
			calls.Add(1)
			return sleeper(ctx, t)
		}, func(t *testing.T, a, _ *replica) {
			began, follower := time.Now(), a.send(duration)
			ctx, stop := context.WithTimeout(t.Context(), 23*time.Second)
			defer stop()
			a.Drain(ctx)
			testkit.Same(t, outcome(t, follower), completed("answer"))
			testkit.Same(t, []int64{calls.Load(), int64(time.Since(began) / time.Second)}, want)
		})
	}
}

func TestATurnThatNeedsItsHeadersStays(t *testing.T) {
	var steps atomic.Int64
	run(t, stepper(&steps), func(t *testing.T, a, b *replica) {
		header := http.Header{"Authorization": {"Bearer secret"}}
		running, _ := a.try("go", header)
		queued, _ := a.try("next", header)
		patience, stop := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer stop()
		a.Drain(patience)
		a.Close(t.Context())
		testkit.Same(t, outcome(t, running), failed(turn.Interrupted, "01"))
		testkit.Same(t, outcome(t, queued), failed(turn.Interrupted, ""))
		_, err := b.try("go", header)
		is(t, err, turn.ErrInDoubt)
		testkit.Same(t, outcome(t, b.send("next")), completed("0123")) // it never started, so its retry runs
	})
}

func TestMovingDoesNotRestartTheTimeout(t *testing.T) {
	run(t, func(ctx context.Context, t agent.Turn) (task.Outcome, error) {
		select {
		case <-t.Leaving():
			return task.Outcome{}, agent.ErrHandover
		case <-ctx.Done():
			return task.Outcome{}, ctx.Err()
		}
	}, func(t *testing.T, a, _ *replica) {
		began, follower := time.Now(), a.send("go")
		time.Sleep(timeout / 2)
		a.Drain(t.Context())
		testkit.Same(t, outcome(t, follower), failed(turn.TimedOut, ""))
		testkit.Same(t, time.Since(began), timeout)
	})
}

func TestARefusedSendThatWasStoredCanBeRetried(t *testing.T) {
	run(t, sleeper, func(t *testing.T, a, b *replica) {
		a.loseReply.Store(true)
		_, err := a.try("1s", nil)
		is(t, err, store.ErrUnavailable)
		time.Sleep(store.BeatInterval)
		synctest.Wait()
		testkit.Same(t, outcome(t, b.send("1s")), completed("answer"))
	})
}

func TestARetryThatComesBeforeTheStoreIsBackGetsItsAnswer(t *testing.T) {
	var steps atomic.Int64
	run(t, stepper(&steps), func(t *testing.T, a, b *replica) {
		a.loseReply.Store(true)
		_, err := a.try("go", nil)
		is(t, err, store.ErrUnavailable)
		a.cut.Store(true)
		retry := b.send("go")
		time.Sleep(3 * time.Second)
		a.cut.Store(false)
		testkit.Same(t, outcome(t, retry), completed("0123"))
		synctest.Wait() // another replica may show the ending before the holder has let go
		testkit.Same(t, []int{int(steps.Load()), a.Running()}, []int{4, 0})
	})
}

func TestAFullStoreFailsATurnAtItsNextStep(t *testing.T) {
	var steps atomic.Int64
	run(t, stepper(&steps), func(t *testing.T, a, b *replica) {
		key := a.send("go").Key()
		a.full.Store(true)
		follower := b.follow(key)
		testkit.Same(t, outcome(t, follower), failed(turn.Failed, "0"))
		testkit.Same(t, follower.Task().Metadata["retryable"], any(true))
		synctest.Wait() // another replica may show the ending before the holder has let go
		testkit.Same(t, []int{int(steps.Load()), a.Running()}, []int{1, 0})
	})
}

func TestAParkedTaskHoldsNothingAndExpires(t *testing.T) {
	run(t, func(context.Context, agent.Turn) (task.Outcome, error) {
		return task.Outcome{State: a2a.TaskStateInputRequired, Wait: time.Hour}, nil
	}, func(t *testing.T, a, b *replica) {
		parked := a.send("ask")
		testkit.Same(t, outcome(t, b.send("ask too"))[0], "TASK_STATE_INPUT_REQUIRED")
		testkit.Same(t, a.Running()+b.Running(), 0)
		began := time.Now()
		subscription, err := parked.From(t.Context(), task.Cursor{}, false)
		is(t, err, nil)
		assemble(t, subscription)
		testkit.Same(t, time.Since(began).Round(time.Minute), time.Hour)
		testkit.Same(t, outcome(t, a.follow(parked.Key())), failed(turn.Expired, ""))
	})
}

func TestAQuietStreamWakesOnTimeAndEndsWithItsContext(t *testing.T) {
	run(t, sleeper, func(t *testing.T, a, _ *replica) {
		stream := a.send("5m").FromTurnStart()
		defer stream.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		began := time.Now()
		for _, want := range []struct {
			events int
			at     time.Duration
			err    error
		}{{1, 0, nil}, {0, time.Minute, nil}, {0, 2 * time.Minute, nil}, {0, 150 * time.Second, context.DeadlineExceeded}} {
			events, _, err := stream.Next(ctx, time.Minute)
			is(t, err, want.err)
			testkit.Same(t, len(events), want.events)
			testkit.Same(t, time.Since(began), want.at)
		}
	})
}
