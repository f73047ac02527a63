package telemetry

import (
	"time"

	"github.com/aura-gateway/aura/internal/task"
)

// waitBuckets reach from a policy service's answer to the default expiry of an approval.
var waitBuckets = []float64{.1, 1, 10, 30, 60, 300, 900, 3600, 4 * 3600, 24 * 3600}

func (m *metrics) defineApprovals() {
	m.approvals = m.counter("aura_approvals_total", "Tool calls for which approval was asked, and what came of that.", "agent", "event", "tenant")
	m.approvalWait = m.histogram("aura_approval_wait_seconds", "Time from a request for approval to its decision.", waitBuckets, "agent")
}

// Approval implements turn.ApprovalObserver.
func (t *Telemetry) Approval(agent, tenant string, event task.ApprovalEvent, waited time.Duration) {
	agent = t.agentLabel(agent)
	t.metrics.approvals.WithLabelValues(agent, string(event), t.tenantLabel(tenant)).Inc()
	if waited > 0 {
		t.metrics.approvalWait.WithLabelValues(agent).Observe(waited.Seconds())
	}
}
