package gateway

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// Trigger is Send for a message that a trigger made. It does not wait, and no caller can be asked anything. Unless
// notifying is empty, the finished task is posted to the notify URL of the trigger with that name.
func (g *Gateway) Trigger(ctx context.Context, call *Call, message *a2a.Message, notifying string) (*a2a.Task, error) {
	call.triggered, call.Unattended = true, true
	started, err := g.Send(ctx, call, &a2a.SendMessageRequest{Message: message}, false)
	if err != nil || notifying == "" {
		return started, err
	}
	// A retry adds it too, since the first attempt may have been cut off between the two steps.
	key := task.Key{Caller: call.Caller, ID: started.ID}
	err = retryHook(ctx, key, func(ctx context.Context) error { return g.push.AddNotice(ctx, key, notifying) })
	return started, explain(err, key.ID)
}

func takingJSON(info *agent.Info) *agent.Info {
	widened := *info
	widened.FileModes = content.Modes{content.JSON}
	return &widened
}
