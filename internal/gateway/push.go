package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/cenkalti/backoff/v5"

	"github.com/aura-gateway/aura/internal/push"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

var errNoPush = wire.Errorf(a2a.ErrPushNotificationNotSupported, "push notifications are not supported")

// PushEnabled reports whether callers can add webhooks.
func (g *Gateway) PushEnabled() bool { return g.PushGuard != nil }

func (g *Gateway) checkWebhook(ctx context.Context, config *a2a.PushConfig) error {
	if !g.PushEnabled() {
		return errNoPush
	}
	return g.push.Check(ctx, config)
}

func (g *Gateway) addToAdmitted(ctx context.Context, key task.Key, config *a2a.PushConfig, dialect wire.Dialect) error {
	return retryHook(ctx, key, func(ctx context.Context) error {
		_, err := g.push.Add(ctx, key, config, dialect)
		return err
	})
}

// retryHook waits out an outage of the store. The turn is already running, and an error would tell the caller that
// it is not.
func retryHook(ctx context.Context, key task.Key, add func(context.Context) error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := add(context.WithoutCancel(ctx))
		if err != nil && !errors.Is(err, store.ErrUnavailable) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(store.BeatInterval)))
	if errors.Is(err, store.ErrFull) { // a 429 would say that nothing has started
		return wire.Errorf(wire.ErrUnavailable, "task %s has started, but the session store has no room for its push notification config", key.ID)
	}
	return err
}

func (g *Gateway) webhookKey(call *Call, tenant string, id a2a.TaskID) (task.Key, error) {
	if !g.PushEnabled() {
		return task.Key{}, errNoPush
	}
	return call.key(tenant, id)
}

// CreatePushConfig adds a webhook to a task, or replaces the one with its id.
func (g *Gateway) CreatePushConfig(ctx context.Context, call *Call, config *a2a.PushConfig) (*a2a.PushConfig, error) {
	key, err := g.webhookKey(call, config.Tenant, config.TaskID)
	if err == nil {
		err = g.checkWebhook(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	added, err := g.push.Add(ctx, key, config, call.Dialect)
	return added, explain(err, key.ID)
}

// ListPushConfigs returns all of a task's webhooks.
func (g *Gateway) ListPushConfigs(ctx context.Context, call *Call, request *a2a.GetTaskPushConfigRequest) ([]*a2a.PushConfig, error) {
	key, err := g.webhookKey(call, request.Tenant, request.TaskID)
	if err != nil {
		return nil, err
	}
	configs, err := g.push.List(ctx, key)
	return configs, explain(err, key.ID)
}

// GetPushConfig returns one of a task's webhooks. 0.3 may leave the id out, and gets the first.
func (g *Gateway) GetPushConfig(ctx context.Context, call *Call, request *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	configs, err := g.ListPushConfigs(ctx, call, request)
	if err != nil {
		return nil, err
	}
	found := slices.IndexFunc(configs, func(config *a2a.PushConfig) bool {
		return config.ID == request.ID || request.ID == "" && call.Dialect == wire.V03
	})
	if found < 0 {
		return nil, wire.Errorf(a2a.ErrTaskNotFound, "task %s has no push notification config %.64q", request.TaskID, request.ID)
	}
	return configs[found], nil
}

// DeletePushConfig removes a webhook. Removing it again is harmless.
func (g *Gateway) DeletePushConfig(ctx context.Context, call *Call, request *a2a.GetTaskPushConfigRequest) error {
	key, err := g.webhookKey(call, request.Tenant, request.TaskID)
	if err != nil {
		return err
	}
	if request.ID == "" {
		return wire.Invalidf("the push notification config's id is required")
	}
	if push.IsNotice(request.ID) {
		return wire.Invalidf("a webhook's id may not hold a slash")
	}
	return explain(g.Store.DeleteHook(ctx, key, request.ID), key.ID)
}
