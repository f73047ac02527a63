package share_test

import (
	"slices"
	"testing"

	"github.com/aura-gateway/aura/internal/share"
)

func takeAll(pool *share.Pool, tenants ...string) (taken []int) {
	for _, tenant := range tenants {
		count := 0
		for pool.Take(tenant, 1) {
			count++
		}
		taken = append(taken, count)
	}
	return taken
}

func TestGreedyTenantsInTurn(t *testing.T) {
	for _, c := range []struct {
		capacity int64
		shared   bool
		want     []int
	}{
		{1000, false, []int{1000, 0, 0}},
		{1000, true, []int{900, 50, 25}},
		{3, true, []int{2, 1, 0}},
		{1, true, []int{1, 0, 0}},
	} {
		pool := share.NewPool(share.Limit{Capacity: c.capacity, Shared: func() bool { return c.shared }})
		if got := takeAll(pool, "a", "b", "c"); !slices.Equal(got, c.want) {
			t.Errorf("of %d, shared %t: got %v, want %v", c.capacity, c.shared, got, c.want)
		}
	}
}

func TestWhatIsGivenBackGoesToTheTenantThatHoldsLess(t *testing.T) {
	pool := share.NewPool(share.Limit{Capacity: 1000, Shared: func() bool { return true }})
	takeAll(pool, "a", "b")
	pool.Give("a", 40)
	if got, want := takeAll(pool, "a", "b"), []int{0, 20}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
