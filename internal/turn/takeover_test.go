package turn_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestALargeTaskIsTakenOverOnceThereIsMemoryForIt(t *testing.T) {
	var runs atomic.Int64
	answerOnceMoved := func(ctx context.Context, t agent.Turn) (task.Outcome, error) {
		runs.Add(1)
		if !t.Request().Recovered {
			<-ctx.Done()
			return task.Outcome{}, ctx.Err()
		}
		return task.Outcome{}, say(t, "answer")
	}
	run(t, answerOnceMoved, func(t *testing.T, a, b *replica) {
		other := b.admission.Memory.NewFootprint(alice.Tenant)
		other.Force(2 << 20)
		running := a.send(strings.Repeat("w", 300<<10))
		defer running.Close()
		a.cut.Store(true)
		time.Sleep(5 * store.LeaseTTL)
		testkit.Same(t, runs.Load(), 1)

		other.Release()
		time.Sleep(2 * store.LeaseTTL)
		testkit.Same(t, outcome(t, b.follow(running.Key())), completed("answer"))
	})
}
