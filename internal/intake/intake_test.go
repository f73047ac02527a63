package intake

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/task"
)

const mib = 1 << 20

func turnOf(memory *share.Memory, tenant string) *task.Request {
	return &task.Request{Key: task.Key{Caller: task.Caller{Tenant: tenant}}, Memory: memory.NewFootprint(tenant)}
}

func TestRepliesThatGrowAtOnceAllArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := share.NewMemory(29*mib, func() bool { return true })
		var replies sync.WaitGroup
		for range 30 {
			replies.Go(func() {
				meter := NewMeter(turnOf(memory, "t"))
				defer meter.Close()
				for size := mib; size <= 33*mib; size += mib {
					if err := meter.Hold(t.Context(), size); err != nil {
						t.Errorf("at %d bytes: %v", size, err)
						return
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
		replies.Wait()
	})
}

func TestTurnThatIsAloneReadsOneHugeReplyAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := share.NewMemory(57*mib, nil)
		turn := turnOf(memory, "t")
		first, second := NewMeter(turn), NewMeter(turn)
		defer second.Close()
		if err := first.Hold(t.Context(), 192*mib); err != nil {
			t.Error(err)
		}
		if err := second.Hold(t.Context(), 192*mib); !errors.Is(err, share.ErrNoRoom) {
			t.Errorf("got %v beside another huge reply", err)
		}
		time.AfterFunc(time.Second, first.Close)
		if err := second.Hold(t.Context(), 192*mib); err != nil {
			t.Errorf("got %v once the other had ended", err)
		}
	})
}

func TestFullTenantKeepsOutNeitherAnotherNorASmallReply(t *testing.T) {
	memory := share.NewMemory(50*mib, func() bool { return true })
	turnOf(memory, "calm").Memory.Force(mib)
	hog, small, calm := NewMeter(turnOf(memory, "hog")), NewMeter(turnOf(memory, "hog")), NewMeter(turnOf(memory, "calm"))
	defer hog.Close()
	defer calm.Close()
	size := mib
	for hog.TryHold(size) {
		size += mib
	}
	if gotSmall, gotCalm := small.TryHold(Copies*SmallBytes), calm.TryHold(4*mib); size != 90*mib || !gotSmall || !gotCalm {
		t.Errorf("the hog was stopped at %d MiB; room for its small reply: %t, for another tenant: %t", size/mib, gotSmall, gotCalm)
	}
}

func TestClosedMeterHoldsNothing(t *testing.T) {
	memory := share.NewMemory(10*mib, nil)
	turnOf(memory, "t").Memory.Force(mib)
	meter := NewMeter(turnOf(memory, "t"))
	meter.TryHold(15 * mib)
	meter.Close()
	meter.TryHold(15 * mib)
	if err := turnOf(memory, "t").Memory.Grow(19 * mib); err != nil {
		t.Error(err)
	}
}
