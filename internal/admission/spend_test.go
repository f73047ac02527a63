package admission_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/testkit"
)

type fullLedger struct{ store.Ledger }

func (fullLedger) Spent(context.Context, task.Caller, store.Day) (store.Spent, error) {
	return store.Spent{Uncounted: true}, nil
}

func TestAUsersBudgetThatCannotBeCountedAllowsNothing(t *testing.T) {
	budget := config.Quotas{USDPerDay: 1}
	var directory atomic.Pointer[tenancy.Directory]
	directory.Store(testkit.Must(tenancy.New(tenancy.Options{Tenants: &config.Tenants{List: []config.Tenant{
		{Name: "each", PerUser: budget}, {Name: "together", Quotas: budget},
	}}}))(t))
	c := admission.New(admission.Options{MaxTurns: 10, MemoryBytes: 1 << 20, Directory: &directory, Ledger: fullLedger{}})
	recheck := func(tenant string) error {
		return c.Enqueue(admission.Message{Caller: task.Caller{Tenant: tenant, User: "ann"}}).Recheck(t.Context())
	}
	if err := recheck("each"); err == nil || !strings.Contains(err.Error(), "usage ledger") {
		t.Errorf("with a budget for each user: got %v, want a refusal", err)
	}
	if err := recheck("together"); err != nil {
		t.Errorf("with only the tenant's budget: got %v", err)
	}
}
