package gateway

import (
	"context"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// recentTasks is how many of a conversation's tasks are searched for its newest. A list is in the order of the last
// change, and an older task may have been canceled or answered since.
const recentTasks = 8

// answeredTask returns the task that a message is a follow-up to, or "" if it starts one. Some clients never send a
// taskId, so a bare decision answers the conversation's newest task if that waits for approval.
// One from another gateway does not, since that names the task for a person's answer, and so this is its model's.
//
// The message is left as it came, so that a retry has the same fingerprint whatever has become of the task.
func (g *Gateway) answeredTask(ctx context.Context, call *Call, message *a2a.Message) (a2a.TaskID, error) {
	if message.TaskID != "" || message.ContextID == "" || call.Unattended || call.Hops > 0 || task.Verdict(message) == "" {
		return message.TaskID, nil
	}
	read := &share.Scale{Footprint: g.footprintOf(call)}
	defer read.Drop()
	page, err := g.Store.List(store.WithScale(ctx, read), &store.Query{Caller: call.Caller, ContextID: message.ContextID, Limit: recentTasks})
	if err != nil || len(page.Records) == 0 {
		return "", explain(err, "")
	}
	newest := slices.MaxFunc(page.Records, func(a, b *store.Record) int { return a.Ordinal - b.Ordinal })
	if call.AgentInPath && call.Agent != newest.Agent {
		return "", nil
	}
	found, _ := task.View(newest.Stored(), task.ViewOptions{NoArtifacts: true}) // an unreadable task asks nothing
	repeatsFollowUp := slices.IndexFunc(found.History, func(earlier *a2a.Message) bool { return earlier.ID == message.ID }) > 0
	if task.AsksApproval(found.Status) || repeatsFollowUp {
		return newest.ID, nil
	}
	return "", nil
}
