package share_test

import (
	"testing"

	"github.com/aura-gateway/aura/internal/share"
)

const (
	mebibyte = 1 << 20
	// large counts as a mebibyte.
	large = mebibyte + share.UncountedBytes
)

func TestNewWorkStopsAtHalfSoThatRunningWorkCanGrow(t *testing.T) {
	memory := share.NewMemory(50*mebibyte, func() bool { return true })
	var footprints []*share.Footprint
	for footprint := memory.NewFootprint("hog"); footprint.Weigh(large) == nil; footprint = memory.NewFootprint("hog") {
		footprints = append(footprints, footprint)
	}
	admitted, lastTurnAt := len(footprints), 0
	held := admitted
	for ; footprints[0].Grow(mebibyte) == nil; held++ {
		if memory.NewFootprint("hog").RoomForTurn() {
			lastTurnAt = held + 1
		}
	}
	if admitted != 45 || lastTurnAt != 67 || held != 90 {
		t.Errorf("of 100 MiB the hog was admitted to %d, could start turns to %d and grew to %d", admitted, lastTurnAt, held)
	}
	if err := memory.NewFootprint("calm").Weigh(3 * mebibyte); err != nil || !memory.NewFootprint("calm").RoomForTurn() {
		t.Errorf("the calm tenant got %v, and room for a turn is %t", err, memory.NewFootprint("calm").RoomForTurn())
	}
	if err := memory.NewFootprint("hog").Weigh(share.UncountedBytes); err != nil {
		t.Errorf("an ordinary request of the hog's got %v", err)
	}
}

func TestAFootprintLastsUntilItsLastHolderLetsGo(t *testing.T) {
	memory := share.NewMemory(mebibyte, nil)
	first := memory.NewFootprint("a")
	if err := first.Weigh(10 * large); err != nil {
		t.Fatalf("a footprint that is alone got %v", err)
	}
	first.Hold()
	first.Release()
	if memory.NewFootprint("a").Weigh(large) == nil {
		t.Error("the room was given back early")
	}
	first.Release()
	first.Force(large) // a late reader
	for i, want := range []bool{true, true, false} {
		if got := memory.NewFootprint("a").Weigh(share.UncountedBytes+mebibyte/2) == nil; got != want {
			t.Errorf("half of the room, time %d: got %t", i+1, got)
		}
	}
}

func TestAFootprintThatIsHeldAfterItsReleaseCountsAgain(t *testing.T) {
	memory := share.NewMemory(mebibyte, nil)
	late := memory.NewFootprint("a")
	late.Force(large / 2)
	late.Release()
	late.Hold()
	late.Force(large / 2)
	if err := memory.NewFootprint("a").Weigh(large / 2); err == nil {
		t.Error("the footprint counts nothing")
	}
	late.Release()
	for i := range 2 {
		if err := memory.NewFootprint("a").Weigh(share.UncountedBytes + mebibyte/2); err != nil {
			t.Errorf("half of the room, time %d: got %v", i+1, err)
		}
	}
}

func TestAFootprintThatOutgrewTheBudgetAloneLeavesRoomForOthers(t *testing.T) {
	memory := share.NewMemory(50*mebibyte, func() bool { return true })
	hog := memory.NewFootprint("hog")
	if err := hog.Weigh(120 * mebibyte); err != nil {
		t.Fatalf("a footprint that is alone got %v", err)
	}
	if err := memory.NewFootprint("calm").Grow(4 * mebibyte); err != nil {
		t.Errorf("the calm tenant's turn got %v", err)
	}
	if memory.NewFootprint("hog").Grow(large) == nil {
		t.Error("the hog got more")
	}
}
