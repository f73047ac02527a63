package llm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/hitl"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// callerDecides reports whether approval is the caller's to give.
func (a *Agent) callerDecides() bool { return len(a.cfg.Approvers) == 0 && a.webhook == nil }

// undecided are the calls that runRound left for approval, and that no approver has been asked about.
func (r *run) undecided() []*call {
	return slices.DeleteFunc(r.open(), func(c *call) bool { return r.awaitsOthers(c) || r.isClients(c) })
}

// awaitsOthers reports whether the call waits for children or approvers.
func (r *run) awaitsOthers(c *call) bool { return r.supervised(c) || c.referral != "" }

// refer leaves the undecided calls to the agent's approvers, if it has any.
func (r *run) refer() error {
	if len(r.cfg.Approvers) == 0 {
		return nil
	}
	expires := time.Now().Add(r.cfg.ApprovalTimeout).UnixMilli()
	undecided := r.undecided()
	r.countAsked(undecided)
	for _, c := range undecided {
		id := r.request.ApprovalID(c.ID, c.ToolRef, c.made.Arguments)
		if err := r.record(task.Step{Referral: &task.Referral{Call: c.index, ID: id, Groups: r.cfg.Approvers, Expires: expires}}); err != nil {
			return err
		}
	}
	return nil
}

// applyRulings acts on what approvers have decided since the last run.
func (r *run) applyRulings() error {
	for _, c := range r.open() {
		if c.referral == "" {
			continue
		}
		if ruling := r.turn.Ruling(c.referral); ruling != nil {
			if err := r.applyRuling(c, c.referral, ruling, "An approver"); err != nil {
				return err
			}
		}
	}
	return nil
}

// applyRuling records a decision, and tells the model of a denial. The approval's id is empty if the caller decided.
func (r *run) applyRuling(c *call, approval string, ruling *task.Ruling, who string) error {
	if err := r.decide(c, approval, ruling); err != nil || ruling.Approved {
		return err
	}
	denial := who + " denied this call, so the tool did not run."
	if ruling.Sealed == "" { // otherwise the transcript takes the reason from the decision
		denial += task.DenialReason(ruling.Reason)
	}
	return r.finish(c, tools.Result{Text: denial, IsError: true})
}

// askWebhook has each call decided by a request of its own. If the turn must move meanwhile, the next replica asks again.
func (r *run) askWebhook(ctx context.Context, calls []*call) error {
	asking, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	agent.OnLeaving(asking, r.turn, func() { stop(agent.ErrHandover) })
	r.countAsked(calls)
	asked := time.Now()
	ids, rulings, failures := make([]string, len(calls)), make([]*task.Ruling, len(calls)), make([]error, len(calls))
	if err := sideBySide(len(calls), func(i int) error {
		ids[i], rulings[i], failures[i] = r.webhook.Ask(asking, r.request, r.webhookCall(calls[i]))
		return nil
	}); err != nil {
		return err
	}
	for i, c := range calls {
		var err error
		if failure, failed := errors.AsType[*hitl.Failure](failures[i]); failed {
			r.logger.WarnContext(ctx, "the approval webhook gave no decision", "task", r.request.ID, "decision", ids[i], "error", failure)
			r.turn.CountApproval(task.ApprovalFailed, time.Time{})
			err = r.finish(c, tools.Result{Text: "The tool needs approval and did not run, because the approval service " + failure.Reason + ".", IsError: true})
		} else if rulings[i] != nil {
			c.askedAt = asked
			err = r.applyRuling(c, ids[i], rulings[i], "The approval service")
		} else {
			r.turn.CountApproval(task.ApprovalWithdrawn, time.Time{})
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(asking)
}

// webhookCall names the tool as its server does. A call that probes a tool keeps its own name, which fits its arguments.
func (r *run) webhookCall(c *call) hitl.Call {
	described := hitl.Call{Agent: r.cfg.Name, Tool: c.Tool, Arguments: c.made.Arguments}
	if r.prober(c) != nil {
		described.Tool = c.made.Name
	}
	if tool := r.tools.find(c.ToolRef); tool != nil && tool.Approval == tools.AlwaysAsk {
		return described
	}
	for _, pattern := range r.cfg.RequireApproval {
		if guardedBy(config.Globs{pattern}, c.ToolRef, c.made.Name) {
			described.Pattern = cmp.Or(described.Pattern, pattern)
		}
	}
	described.Pattern = cmp.Or(described.Pattern, "*") // a mistyped pattern guards every tool
	return described
}
