package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	// approvalPageBytes ends a page early, so that large arguments cannot put the rest of a list out of reach.
	approvalPageBytes = 4 << 20
	// takeUpPatience is how long a decision waits for its task to stop showing the question.
	takeUpPatience = 2 * time.Second
)

// One error for every case, so that it tells nobody what others wait for.
var errNoApproval = wire.Errorf(wire.ErrNoRoute, "no such approval waits for you")

// PendingApproval is a call that waits for an approver.
type PendingApproval struct {
	*store.Approval
	task.ReferredCall
}

func (c *Call) mayDecide(approval *store.Approval) bool {
	target := tenancy.Target{Owner: approval.Caller, Approvers: approval.Groups}
	return len(approval.Ruling) == 0 && time.Now().UnixMilli() < approval.Expires && c.Actor.Authorize(tenancy.Approve, target) == nil
}

// placeOf sorts approvals oldest first.
func placeOf(approval *store.Approval) string {
	return fmt.Sprintf("%013d%s", approval.Asked, approval.ID)
}

// Approvals returns a page of what the call's actor may decide, oldest first. Unless it is the last, next is the
// following page's after.
func (g *Gateway) Approvals(ctx context.Context, call *Call, after string, limit int) (page []PendingApproval, next string, err error) {
	if len(call.Actor.Groups) == 0 {
		return nil, "", nil
	}
	all, err := g.Store.ListApprovals(ctx, call.Actor.Tenant)
	if err != nil {
		return nil, "", explain(err, "")
	}
	all = slices.DeleteFunc(all, func(approval *store.Approval) bool { return !call.mayDecide(approval) || placeOf(approval) <= after })
	slices.SortFunc(all, func(a, b *store.Approval) int {
		return cmp.Or(cmp.Compare(a.Asked, b.Asked), strings.Compare(a.ID, b.ID))
	})
	bytes := 0
	for i, listed := range all {
		if len(page) == limit || bytes > approvalPageBytes {
			return page, placeOf(all[i-1]), nil
		}
		pending := PendingApproval{}
		pending.Approval, err = g.Store.Approval(ctx, listed.Tenant, listed.ID)
		if errors.Is(err, store.ErrNotFound) || err == nil && json.Unmarshal(pending.Call, &pending.ReferredCall) != nil {
			continue // it was decided meanwhile
		} else if err != nil {
			return nil, "", explain(err, "")
		}
		if err := g.Weigh(call, 3*len(pending.Call)); err != nil { // as stored, decoded and written
			return nil, "", err
		}
		page, bytes = append(page, pending), bytes+len(pending.Call)
	}
	return page, "", nil
}

// Decide stores the actor's ruling on an approval. Its task goes on from there with its owner's own headers, on any
// replica, so nothing of this call reaches a tool.
func (g *Gateway) Decide(ctx context.Context, call *Call, id string, ruling task.Ruling) error {
	approval, err := g.Store.Approval(ctx, call.Actor.Tenant, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !call.mayDecide(approval) {
		return errNoApproval
	} else if err != nil {
		return explain(err, "")
	}
	ruling.By = &audit.Person{Tenant: call.Actor.Tenant, User: call.Actor.User}
	encoded, err := turn.SealRuling(ctx, g.Store, approval.ID, ruling)
	if err != nil {
		return explain(err, "")
	}
	err = g.Store.Decide(context.WithoutCancel(ctx), approval, encoded)
	if errors.Is(err, store.ErrNotFound) {
		return errNoApproval
	} else if err != nil {
		return explain(err, "")
	}
	g.Runner.Resume(approval)
	if !approval.Unstored {
		g.awaitTakeUp(ctx, call, approval)
	}
	return nil
}

// awaitTakeUp spares whoever reads the task next a question that has been answered. The decision stands either way.
func (g *Gateway) awaitTakeUp(ctx context.Context, call *Call, approval *store.Approval) {
	ctx, cancel := context.WithTimeout(ctx, takeUpPatience)
	defer cancel()
	if follower, err := g.Runner.Hub.FollowFor(ctx, approval.Key, g.footprintOf(call)); err == nil {
		defer follower.Close()
		_ = follower.Await(ctx, func(log *task.Log) bool { return !task.AwaitsApproval(log.Status(), approval.ID) })
	}
}
