package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// A call that is referred to approvers is a record in the store. Its task waits as it does for a child: suspended
// until the ruling makes it due or, if only this replica can carry it on, here, looking on each beat.

const (
	// rulingGrace keeps a stored task's approval past its expiry, so that a ruling outlasts an outage of every replica.
	rulingGrace = 7 * 24 * time.Hour
	// unstoredKeep is how long an approval outlasts the replica of an unstored turn.
	unstoredKeep = 2 * store.LeaseTTL
	// noRuling closes an approval that nobody decided.
	noRuling = "{}"
)

var errApprovalExpired = errors.New("no approver decided in time")

// referrals is what a turn knows of its approvals beside its steps.
type referrals struct {
	// rulings has each open approval as of the last look, and one that is undecided is zero. Only the goroutine
	// that runs the turn uses it.
	rulings map[string]task.Ruling
	// discounted is how long the turn has waited here for approvers, its children's included.
	discounted atomic.Int64
}

// Ruling implements agent.Turn.
func (t *Turn) Ruling(id string) *task.Ruling {
	if ruling := t.referrals.rulings[id]; ruling.By != nil {
		return &ruling
	}
	return nil
}

// waits reports whether the task has children or approvals that are open.
func (t *Turn) waits() bool { return waits(t.Steps()) }

func waits(steps []task.Step) bool {
	return len(task.OpenChildren(steps)) > 0 || len(task.OpenReferrals(steps)) > 0
}

func (t *Turn) approvalOf(referral task.Referral) *store.Approval {
	return &store.Approval{Key: t.request.Key, ID: referral.ID, ApprovalTerms: store.ApprovalTerms{
		Agent: t.report.Agent, Groups: referral.Groups, Asked: referral.Asked, Expires: referral.Expires, Unstored: t.request.Unstored,
	}}
}

func (t *Turn) keepFor(referral task.Referral) time.Duration {
	if t.request.Unstored {
		return unstoredKeep
	}
	return max(time.Until(time.UnixMilli(referral.Expires)), 0) + rulingGrace
}

// lookAtApprovals reads the rulings on the open referrals, and reports whether there are any. It adds the
// records that the store lacks.
func (t *Turn) lookAtApprovals() (ruled bool, err error) {
	known := t.referrals.rulings
	t.referrals.rulings = nil
	for _, referral := range task.OpenReferrals(t.Steps()) {
		encoded, err := t.readRuling(referral)
		if errors.Is(err, store.ErrNotFound) {
			// A stored task's record may have been lost in a failover. An unstored turn's can only have been erased or have lapsed.
			if _, wasPut := known[referral.ID]; wasPut && t.request.Unstored {
				return false, errApprovalExpired
			}
			err = t.putApproval(referral)
		}
		if err != nil {
			return false, cmp.Or(context.Cause(t.clock.working), err)
		}
		ruling, err := retryWhileAway(t.clock.working, func() (task.Ruling, error) { return t.openRuling(t.clock.working, referral.ID, encoded) })
		if err != nil {
			return false, cmp.Or(context.Cause(t.clock.working), err)
		} else if len(encoded) > 0 && ruling.By == nil {
			return false, errApprovalExpired
		}
		if t.referrals.rulings == nil {
			t.referrals.rulings = map[string]task.Ruling{}
		}
		t.referrals.rulings[referral.ID], ruled = ruling, ruled || ruling.By != nil
	}
	if !ruled {
		return false, nil
	}
	// A ruling takes the place of a follow-up, which a caller who has lost the agent could not send.
	if _, err := t.runner.options.Grant(t.request.Caller, t.team(), 0, a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(task.Approve))); err != nil {
		return false, &content.Failure{Reason: "The caller may no longer use this agent, so the call that waited for approval did not run.", Cause: err}
	}
	return true, t.withdrawOwnQuestion()
}

// readRuling first closes an approval whose time is over, so that a ruling which was accepted at the last moment counts.
func (t *Turn) readRuling(referral task.Referral) ([]byte, error) {
	approvals := t.runner.options.Store
	return retryWhileAway(t.clock.working, func() ([]byte, error) {
		if time.Now().UnixMilli() >= referral.Expires {
			if err := approvals.Decide(t.clock.working, t.approvalOf(referral), []byte(noRuling)); errors.Is(err, store.ErrUnavailable) {
				return nil, err
			}
		}
		return approvals.Ruling(t.clock.working, t.request.Tenant, referral.ID, t.keepFor(referral))
	})
}

// putApproval has the step stored first, so that whoever ends the task knows of the record.
func (t *Turn) putApproval(referral task.Referral) (err error) {
	approval := t.approvalOf(referral)
	approval.Call, err = json.Marshal(task.ReferredCall{Tool: referral.Made.Name, Args: referral.Made.Arguments})
	err = cmp.Or(err, t.flush())
	if err != nil {
		return err
	}
	t.family.admitting.RLock()
	defer t.family.admitting.RUnlock()
	if t.gate.in(over) {
		return t.stopped()
	}
	_, err = retryWhileAway(t.clock.working, func() (any, error) {
		return nil, t.runner.options.Store.PutApproval(t.base, approval, t.keepFor(referral))
	})
	if errors.Is(err, store.ErrFull) {
		return &content.Failure{Kind: content.Exhausted, Reason: "The session store has no room for another approval of this tenant.", Cause: err}
	}
	if t.request.Unstored { // an erasure that has just passed would leave the record until the next beat
		go t.runner.cancelErased(t.runner.life, []*Turn{t})
	}
	return err
}

// showsApprovals reports whether the task may park while approvers decide. Otherwise it stays working: its caller
// takes no question, or the turn cannot leave this replica.
func (t *Turn) showsApprovals() bool {
	return !t.request.Unstored && !t.pinned && (!t.request.Unattended || t.request.Parent != nil)
}

// askApprovers shows the caller what the task waits for. It returns the outcome that does so, if the task may park.
func (t *Turn) askApprovers() (*task.Outcome, error) {
	open := task.OpenReferrals(t.Steps())
	if len(open) == 0 || task.AwaitsApprovers(follow.View(&t.feed, (*task.Log).Status)) {
		return nil, nil
	}
	message := task.ReferralMessage(open)
	if !t.showsApprovals() {
		return nil, t.Progress(message, nil)
	}
	return &task.Outcome{State: a2a.TaskStateInputRequired, Message: message, Wait: suspendedPoll}, t.Record(task.Step{Ask: &task.Ask{Question: message.ID}})
}

// withdrawOwnQuestion stops showing the task's own referrals, once one of them has a ruling.
func (t *Turn) withdrawOwnQuestion() error {
	status := follow.View(&t.feed, (*task.Log).Status)
	if slices.ContainsFunc(task.OpenReferrals(t.Steps()), func(referral task.Referral) bool { return task.AwaitsApproval(status, referral.ID) }) {
		return t.withdrawQuestion()
	}
	return nil
}

// untilExpiry is how long until the first of the open referrals expires.
func (t *Turn) untilExpiry() time.Duration {
	left := never
	for _, referral := range task.OpenReferrals(t.Steps()) {
		left = min(left, time.Until(time.UnixMilli(referral.Expires))+time.Millisecond)
	}
	return left
}

// discountWait takes a wait for approvers on this replica off the time limits that parents gave to this turn and to
// its ancestors.
func (t *Turn) discountWait(since time.Time) {
	if len(task.OpenReferrals(t.Steps())) == 0 {
		return
	}
	for child := t; child != nil && child.request.Parent != nil; {
		child.referrals.discounted.Add(int64(time.Since(since)))
		child = t.runner.lookup(task.Key{Caller: t.request.Caller, ID: child.request.Parent.ID})
	}
}

// removeApprovals is for a task that has finished. If it fails, they lapse, and nobody can decide a stored task's.
func (t *Turn) removeApprovals() {
	var ids []string
	steps := t.Steps()
	for i := range steps {
		if referral := steps[i].Referral; referral != nil {
			ids = append(ids, referral.ID)
		}
	}
	if ids == nil {
		return
	}
	t.family.admitting.Lock()
	defer t.family.admitting.Unlock()
	if t.leaseLost() { // they now belong to another replica's turn
		return
	}
	for _, referral := range task.OpenReferrals(steps) {
		t.recordLateRuling(referral)
	}
	if err := t.runner.options.Store.RemoveApprovals(t.base, t.request.Tenant, ids); err != nil {
		t.runner.options.Logger.WarnContext(t.base, "could not remove a task's approvals", "task", t.request.ID, "error", err)
	}
}

// recordLateRuling closes an approval of a task that is ending. A ruling that came first has no effect, but is still on record.
func (t *Turn) recordLateRuling(referral task.Referral) {
	approvals := t.runner.options.Store
	_ = approvals.Decide(t.base, t.approvalOf(referral), []byte(noRuling))                     // it is refused if there is a ruling
	encoded, _ := approvals.Ruling(t.base, t.request.Tenant, referral.ID, t.keepFor(referral)) // one that cannot be read is none
	ruling, err := t.openRuling(t.base, referral.ID, encoded)
	if err != nil || ruling.By == nil {
		return
	}
	t.auditLateRuling(referral.Made.ID, &ruling)
	t.CountApproval(ruling.Event(), time.UnixMilli(referral.Asked))
	t.addClosingStep(ruling.Step(referral.Call, referral.ID))
}

// Resume carries on the task of an approval that was just decided, if this replica can. Otherwise another finds it
// within a beat.
func (r *Runner) Resume(approval *store.Approval) {
	r.resume(approval.Key, approval.Agent, approval.Unstored)
}
