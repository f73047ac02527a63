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
	var claims []*share.Claim
	for claim := memory.NewClaim("hog"); claim.Weigh(large) == nil; claim = memory.NewClaim("hog") {
		claims = append(claims, claim)
	}
	admitted, lastTurnAt := len(claims), 0
	held := admitted
	for ; claims[0].Grow(mebibyte) == nil; held++ {
		if memory.NewClaim("hog").RoomForTurn() {
			lastTurnAt = held + 1
		}
	}
	if admitted != 45 || lastTurnAt != 67 || held != 90 {
		t.Errorf("of 100 MiB the hog was admitted to %d, could start turns to %d and grew to %d", admitted, lastTurnAt, held)
	}
	if err := memory.NewClaim("calm").Weigh(3 * mebibyte); err != nil || !memory.NewClaim("calm").RoomForTurn() {
		t.Errorf("the calm tenant got %v, and room for a turn is %t", err, memory.NewClaim("calm").RoomForTurn())
	}
	if err := memory.NewClaim("hog").Weigh(share.UncountedBytes); err != nil {
		t.Errorf("an ordinary request of the hog's got %v", err)
	}
}

func TestAClaimLastsUntilItsLastHolderLetsGo(t *testing.T) {
	memory := share.NewMemory(mebibyte, nil)
	first := memory.NewClaim("a")
	if err := first.Weigh(10 * large); err != nil {
		t.Fatalf("a claim that is alone got %v", err)
	}
	first.Hold()
	first.Release()
	if memory.NewClaim("a").Weigh(large) == nil {
		t.Error("the room was given back early")
	}
	first.Release()
	first.Force(large) // a late reader
	for i, want := range []bool{true, true, false} {
		if got := memory.NewClaim("a").Weigh(share.UncountedBytes+mebibyte/2) == nil; got != want {
			t.Errorf("half of the room, time %d: got %t", i+1, got)
		}
	}
}

func TestAClaimThatIsHeldAfterItsReleaseCountsAgain(t *testing.T) {
	memory := share.NewMemory(mebibyte, nil)
	late := memory.NewClaim("a")
	late.Force(large / 2)
	late.Release()
	late.Hold()
	late.Force(large / 2)
	if err := memory.NewClaim("a").Weigh(large / 2); err == nil {
		t.Error("the claim counts nothing")
	}
	late.Release()
	for i := range 2 {
		if err := memory.NewClaim("a").Weigh(share.UncountedBytes + mebibyte/2); err != nil {
			t.Errorf("half of the room, time %d: got %v", i+1, err)
		}
	}
}

func TestAClaimThatOutgrewTheBudgetAloneLeavesRoomForOthers(t *testing.T) {
	memory := share.NewMemory(50*mebibyte, func() bool { return true })
	hog := memory.NewClaim("hog")
	if err := hog.Weigh(120 * mebibyte); err != nil {
		t.Fatalf("a claim that is alone got %v", err)
	}
	if err := memory.NewClaim("calm").Grow(4 * mebibyte); err != nil {
		t.Errorf("the calm tenant's turn got %v", err)
	}
	if memory.NewClaim("hog").Grow(large) == nil {
		t.Error("the hog got more")
	}
}
