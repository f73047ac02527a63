package admission_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestChildrenWaitInLineForTheirTenantsPlaces(t *testing.T) {
	var directory atomic.Pointer[tenancy.Directory]
	directory.Store(testkit.Must(tenancy.New(tenancy.Options{Tenants: &config.Tenants{List: []config.Tenant{{Name: "acme"}, {Name: "other"}}}}))(t))
	c := admission.New(admission.Options{MaxTurns: 10, MemoryBytes: 1 << 20, Directory: &directory})
	from := func(tenant string) admission.Message { return admission.Message{Caller: task.Caller{Tenant: tenant}} }
	reserve := func(tenant string) (*admission.Reservation, error) {
		return c.Reserve(t.Context(), nil, from(tenant), c.Memory.NewFootprint(tenant))
	}
	var children []*admission.Reservation
	wantWaiting := func(want int) {
		t.Helper()
		got := 0
		for _, child := range children {
			if child.Waiting() != nil {
				got++
			}
		}
		storetest.Equal(t, got, want)
	}
	release := func(n int) {
		for _, child := range children[:n] {
			child.Release(t.Context(), admission.Settled)
		}
		children = children[n:]
	}

	for range 12 {
		children = append(children, c.Enqueue(from("acme")))
	}
	wantWaiting(3)
	testkit.Must(reserve("other"))(t).Release(t.Context(), admission.Settled)
	release(1)
	wantWaiting(2)
	slices.Reverse(children) // those that still wait leave first
	release(len(children))

	// Turns that are queued behind the children's root may hold all of the share.
	for range 9 {
		testkit.Must(reserve("acme"))(t)
	}
	children = append(children, c.Enqueue(from("acme")), c.Enqueue(from("acme")))
	wantWaiting(1)
	release(1)
	wantWaiting(0)
}
