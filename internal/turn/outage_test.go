package turn_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/turn"
)

func TestALastWriteIsNotTakenForARepeatOfOneThatWasGivenUp(t *testing.T) {
	run(t, func(_ context.Context, t agent.Turn) (task.Outcome, error) {
		_ = say(t, "one ")
		time.Sleep(time.Second)
		return task.Outcome{}, say(t, "two")
	}, func(t *testing.T, a, b *replica) {
		a.loseKeeps.Store(true)
		sent := a.send("go")
		time.Sleep(2 * time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		a.Close(ctx)
		testkit.Same(t, outcome(t, sent), completed("one two"))
		testkit.Same(t, b.follow(sent.Key()).State(), a2a.TaskStateCompleted)
		testkit.Same(t, outcome(t, b.follow(sent.Key())), completed("one two"))
	})
}

func TestADoubtfulTurnCountsAgainstMemoryUntilItIsResolved(t *testing.T) {
	run(t, sleeper, func(t *testing.T, a, _ *replica) {
		const size = 900 << 10
		weigh := func() error {
			footprint := a.admission.Memory.NewFootprint(alice.Tenant)
			defer footprint.Release()
			return footprint.Weigh(size)
		}
		message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(strings.Repeat("x", size)))
		spec := &turn.Spec{
			Caller: alice, Agent: a.agent, Prompt: &task.Prompt{Message: message, ContextID: "chat"}, Memory: a.admission.Memory.NewFootprint(alice.Tenant),
		}
		is(t, spec.Memory.Weigh(size), nil)
		a.cut.Store(true)
		_, _, err := a.Runner.Admit(t.Context(), spec, a.admission.Resume(spec.Message()))
		is(t, err, store.ErrUnavailable)
		spec.Memory.Release()
		time.Sleep(time.Minute)
		is(t, weigh(), share.ErrNoRoom)
		a.cut.Store(false)
		time.Sleep(2 * store.BeatInterval)
		is(t, weigh(), nil)
	})
}

func TestASenderThatHoldsItsTurnsMemoryFollowsItToAnotherReplica(t *testing.T) {
	answer := strings.Repeat("x", 700<<10)
	run(t, func(_ context.Context, t agent.Turn) (task.Outcome, error) {
		if t.Request().Recovered {
			return task.Outcome{}, nil
		}
		t.Request().Memory.Hold() // as the request does that waits for the answer
		_ = say(t, answer)
		<-t.Leaving()
		return task.Outcome{}, agent.ErrHandover
	}, func(t *testing.T, a, _ *replica) {
		sent := a.send("go")
		defer sent.Close()
		a.Drain(t.Context())
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		settled, err := sent.Wait(ctx)
		is(t, err, nil)
		testkit.Same(t, len(responseOf(settled)), len(answer))
	})
}
