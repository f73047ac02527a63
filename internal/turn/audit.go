package turn

import (
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/task"
)

// auditLine is for what befalls a call while its agent is not running. It has the arguments only if the credentials
// that they may hold are known.
func (t *Turn) auditLine(event audit.Event, call task.UnansweredCall) audit.Line {
	line := t.request.AuditLine(event, t.report.Agent, call.ID, call.Tool)
	line.Source = call.Source
	if call.Decision != nil {
		line.Approver = call.Decision.By
	}
	if t.agent != nil && t.agent.Info().Secrets != nil && !t.lacksHeaders() {
		line.Arguments, line.Secrets = call.Made.Arguments, t.agent.Info().Secrets(t.request.Header)
	}
	return line
}

// auditLateRuling records a ruling that came too late to have an effect.
func (t *Turn) auditLateRuling(callID string, ruling *task.Ruling) {
	for _, call := range task.UnansweredCalls(t.Steps()) {
		if call.ID == callID && t.request.Audit != nil {
			line := t.auditLine(audit.Decision, call)
			line.Approver, line.Reason, line.Outcome = ruling.By, ruling.Reason, ruling.Outcome()
			_ = t.request.Audit.Write(line) // nothing runs either way, and the log reports its own failure
		}
	}
}

// closeCalls accounts for the calls that a turn leaves without a result. It follows the turn's last write, which only
// one replica can make. A call that runs here is ended here, and one that travels or waits by whoever ends the task.
func (t *Turn) closeCalls(e ending) {
	var goOn []string
	var ends []audit.Line
	for _, call := range task.UnansweredCalls(t.Steps()) {
		if !e.State.Terminal() {
			if call.Travels {
				goOn = append(goOn, call.ID)
			}
			continue
		}
		if call.Waits && e.name == Expired {
			t.CountApproval(task.ApprovalExpired, time.Time{})
		} else if call.Waits {
			t.CountApproval(task.ApprovalWithdrawn, time.Time{})
		}
		if outcome := t.outcomeOf(call, e); outcome != "" && t.request.Audit != nil {
			line := t.auditLine(audit.ToolEnd, call)
			line.Outcome = outcome
			ends = append(ends, line)
		}
	}
	if t.request.Audit != nil {
		t.request.Audit.Close(goOn, ends)
	}
}

// outcomeOf is how a finished task's call ended, unless this turn's trail knows better. It is empty if that is not ours to say.
func (t *Turn) outcomeOf(call task.UnansweredCall, e ending) string {
	switch {
	case call.Travels:
		return audit.CutOff
	case call.Started && t.request.Recovered: // it was running on another replica
		return ""
	case e.State == a2a.TaskStateCompleted && t.request.Chat != nil && len(t.request.Chat.Tools) > 0: // the client runs it
		return ""
	}
	return audit.NotRun
}
