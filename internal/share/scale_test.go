package share

import (
	"errors"
	"testing"
)

func TestAScaleGivesBackOnlyWhatItWeighed(t *testing.T) {
	const budget = 1 << 20
	memory := NewMemory(budget, nil)
	memory.NewFootprint("other").Force(budget / 2) // a footprint that is alone may have any size
	footprint, errOwn := memory.NewFootprint("tenant"), errors.New("the reader's own refusal")
	footprint.Force(UncountedBytes + 100)
	held := func(want int64) {
		t.Helper()
		if got := memory.pool.held["tenant"]; got != want {
			t.Fatalf("the tenant holds %d bytes, want %d", got, want)
		}
	}

	scale := &Scale{Footprint: footprint}
	if err := scale.Weigh(budget); !errors.Is(err, ErrNoRoom) {
		t.Fatalf("new work past the budget: %v", err)
	}
	held(100)
	scale.UnderWay, scale.Refusal = true, errOwn
	if err := scale.Weigh(budget); err != nil {
		t.Fatalf("work under way: %v", err)
	}
	if err := scale.Weigh(budget); !errors.Is(err, errOwn) {
		t.Fatalf("work under way, past twice the budget: %v", err)
	}
	held(100 + budget)
	scale.Set(3 * budget)
	held(2*budget - memory.pool.limit.tenth())
	scale.Drop()
	held(100)
}
