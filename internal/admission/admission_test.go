package admission_test

import (
	"sync/atomic"
	"testing"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestALentPlaceIsFreedByTheLastOfItsChain(t *testing.T) {
	var directory atomic.Pointer[tenancy.Directory]
	directory.Store(testkit.Must(tenancy.New(tenancy.Options{Tenants: &config.Tenants{List: []config.Tenant{{Name: "acme"}}}}))(t))
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		c := admission.New(admission.Options{MaxTurns: 1, MemoryBytes: 1 << 20, Directory: &directory})
		reserve := func(parent *admission.Reservation) (*admission.Reservation, error) {
			return c.Reserve(t.Context(), nil, admission.Message{}, c.Memory.NewClaim(""), parent)
		}
		chain := []*admission.Reservation{testkit.Must(reserve(nil))(t)}
		for i := range 2 {
			chain = append(chain, testkit.Must(reserve(chain[i]))(t))
		}
		if _, err := reserve(chain[0]); err == nil {
			t.Fatal("a place was lent twice")
		}
		for _, i := range order {
			if _, err := reserve(nil); err == nil {
				t.Fatalf("in the order %v, the place was free before %d ended", order, i)
			}
			chain[i].Release(t.Context(), admission.Settled, 0)
		}
		testkit.Must(reserve(nil))(t)
		if _, err := reserve(chain[0]); err == nil {
			t.Errorf("in the order %v, the place became two", order)
		}
	}
}
