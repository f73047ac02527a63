package llm

import (
	"cmp"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

var errNoAudit = &content.Failure{Reason: "The audit log cannot be written, so the tool did not run."}

// auditLine adds what only the agent knows of a call.
func (r *run) auditLine(event audit.Event, c *call) audit.Line {
	line := r.request.AuditLine(event, r.cfg.ID, c.ID, cmp.Or(c.Tool, c.made.Name))
	line.Source, line.Arguments, line.Approver, line.Secrets = c.Source, c.made.Arguments, c.decidedBy, r.secrets(r.request.Header)
	return line
}

// auditStarts writes the calls to the audit log. Unless it returns nil, none of them may run. The turn ends those
// that get no result.
func (r *run) auditStarts(calls []*call) error {
	for i, c := range calls {
		if c.link != nil { // it is only being followed from here
			continue
		}
		if err := r.auditStart(c); err != nil {
			for _, started := range calls[:i] {
				if started.audited {
					r.auditEnd(started, audit.NotRun, nil)
				}
			}
			return err
		}
	}
	return nil
}

func (r *run) auditStart(c *call) error {
	if r.request.Audit == nil {
		return nil
	}
	if r.request.Audit.Write(r.auditLine(audit.ToolStart, c)) != nil {
		return errNoAudit
	}
	c.audited = true
	return nil
}

// auditResult comes before the result is stored, so that a replica which has lost the task still tells what it did.
func (r *run) auditResult(c *call, result tools.Result) {
	switch {
	case r.request.Audit == nil:
	case !c.audited && c.starts == 0:
		r.auditEnd(c, audit.NotRun, nil)
	case result.IsError:
		r.auditEnd(c, audit.Failed, audit.ResultOf(result.Text))
	default:
		r.auditEnd(c, audit.Succeeded, audit.ResultOf(result.Text))
	}
}

func (r *run) auditEnd(c *call, outcome string, result *audit.Result) {
	line := r.auditLine(audit.ToolEnd, c)
	line.Outcome, line.Result = outcome, result
	_ = r.request.Audit.Write(line) // the call is over, and the log reports its own failure
}

// decide records a decision on a call. It takes effect only if the audit log has it.
func (r *run) decide(c *call, approval string, ruling *task.Ruling) error {
	if r.request.Audit != nil {
		line := r.auditLine(audit.Decision, c)
		line.Approver, line.Reason, line.Outcome = ruling.By, ruling.Reason, ruling.Outcome()
		if r.request.Audit.Write(line) != nil {
			return errNoAudit
		}
	}
	r.turn.CountApproval(ruling.Event(), c.askedAt)
	c.approved, c.waits = ruling.Approved, false
	return r.record(ruling.Step(c.index, approval))
}
