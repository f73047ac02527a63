package redis

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/store/storetest"
)

func TestTenantsTakeTurnsByBytes(t *testing.T) {
	t.Parallel()
	var q queue
	add := func(tenant string, count, bytes int) {
		for range count {
			q.add(&job{route: route{tenant: tenant, bytes: bytes}})
		}
	}
	take := func(room int) string {
		var tenants strings.Builder
		for _, j := range q.take(room) {
			tenants.WriteString(j.tenant)
		}
		return tenants.String()
	}
	add("h", 1000, 4)
	storetest.Equal(t, take(10), "hh")
	add("c", 9, 1)
	storetest.Equal(t, take(20), "cccchcccchc")
	storetest.Equal(t, take(1), "h")
	storetest.Equal(t, len(take(4000)), 995)
	storetest.Equal(t, take(10), "")

	add("h", 2, 1)
	add("c", 2, 1)
	storetest.Equal(t, take(10), "hchc")
}
