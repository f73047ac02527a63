package push

import (
	"strconv"
	"testing"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
)

func hookOf(tenant string, id int) *store.Hook {
	hook := &store.Hook{ID: strconv.Itoa(id)}
	hook.Tenant = tenant
	return hook
}

func takeAll(w *workers, tenant string, bodyBytes int) (taken []*worker) {
	for {
		next := w.take(hookOf(tenant, len(taken)), bodyBytes)
		if next == nil {
			return taken
		}
		taken = append(taken, next)
	}
}

func TestAWebhookHasOneWorker(t *testing.T) {
	w := newWorkers(maxWorkers)
	first := w.take(hookOf("acme", 1), 0)
	if second := w.take(hookOf("acme", 1), 0); second != nil {
		t.Errorf("a webhook that has a worker got another: %p", second)
	}
	storetest.Equal(t, []bool{first.replaced.Load(), w.crowded("acme")}, []bool{true, false})
	w.release(first)
	storetest.Equal(t, w.take(hookOf("acme", 1), 0).replaced.Load(), false)
}

func TestWorkersAreSharedAndLargeBodiesCountForMore(t *testing.T) {
	w := newWorkers(maxWorkers)
	hog := takeAll(w, "hog", 0)
	storetest.Equal(t, len(hog), 921)
	storetest.Equal(t, []bool{w.crowded("hog"), w.crowded("calm")}, []bool{true, false})
	storetest.Equal(t, w.grow(hog[0], bytesPerWorker), false)

	calm := w.take(hookOf("calm", 1), 0)
	storetest.Equal(t, w.grow(calm, 16<<20), true)
	for _, taken := range append(hog, calm) {
		w.release(taken)
	}
	storetest.Equal(t, len(takeAll(w, "hog", 4<<20)), 21)
}
