package gateway

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/wire"
)

var errNoPush = wire.Errorf(a2a.ErrPushNotificationNotSupported, "push notifications are not supported")

// PushEnabled reports whether tasks can have webhooks.
func (g *Gateway) PushEnabled() bool { return false }

// CreatePushConfig adds a webhook to a task.
func (g *Gateway) CreatePushConfig(context.Context, *Call, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, errNoPush
}

// GetPushConfig returns one of a task's webhooks.
func (g *Gateway) GetPushConfig(context.Context, *Call, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, errNoPush
}

// ListPushConfigs returns all of a task's webhooks.
func (g *Gateway) ListPushConfigs(context.Context, *Call, *a2a.GetTaskPushConfigRequest) ([]*a2a.PushConfig, error) {
	return nil, errNoPush
}

// DeletePushConfig removes a webhook.
func (g *Gateway) DeletePushConfig(context.Context, *Call, *a2a.GetTaskPushConfigRequest) error {
	return errNoPush
}
