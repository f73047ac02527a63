package turn_test

import (
	"testing"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/turn"
)

func TestARulingCountsOnlyWhileItsApproverCanBeNamed(t *testing.T) {
	for _, erased := range []string{"somebody else", "lead"} {
		run(t, referrer, func(t *testing.T, a, b *replica) {
			waiting := a.sendUnattended()
			approval := b.approvals()[0]
			ruling := task.Ruling{Approved: true, By: &audit.Person{Tenant: alice.Tenant, User: "lead"}}
			sealed := testkit.Must(turn.SealRuling(t.Context(), b.link, approval.ID, ruling))(t)
			is(t, b.Purge(t.Context(), store.Scope{Caller: task.Caller{Tenant: alice.Tenant, User: erased}}), nil)
			is(t, b.Decide(t.Context(), approval, sealed), nil)
			want := completed("lead")
			if erased == "lead" {
				want = failed(turn.Expired, "")
			}
			testkit.Same(t, outcome(t, waiting), want)
		})
	}
}
