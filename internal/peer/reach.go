package peer

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/uuid"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

const reachTimeout = 10 * time.Second

var errSilent = &content.Failure{Reason: "The peer did not answer in time."}

// Reach checks that the peer answers in A2A and does not refuse our credentials. It starts no work: it
// reads the card, if there is one, and asks for a task that does not exist.
func (c *Client) Reach(ctx context.Context) error {
	ctx, stop := context.WithTimeoutCause(ctx, reachTimeout, errSilent)
	defer stop()
	d := c.NewDispatch(&task.Request{}, Link{}, nil)
	endpoint, err := c.endpoint(ctx)
	if err != nil {
		return d.explain(ctx, err)
	}
	_, err = endpoint.get(ctx, d.header(), a2a.TaskID(uuid.NewString()), 0)
	if f, failed := errors.AsType[*fault](err); err == nil || failed && f.comesFromPeer(endpoint.protocol) {
		return nil
	}
	return d.explain(ctx, err)
}

// comesFromPeer tells a peer's refusal to get a task from that of a proxy or a wrong path. Any error of
// JSON-RPC counts, since some peers keep no tasks and know no such method.
func (f *fault) comesFromPeer(protocol string) bool {
	switch protocol {
	case config.ProtocolGRPC:
		return f.status == http.StatusBadRequest
	case config.ProtocolREST:
		return (f.status == http.StatusNotFound || f.status == http.StatusBadRequest) && f.detail != ""
	}
	return f.rpcCode != 0 && f.status != http.StatusUnauthorized && f.status != http.StatusForbidden
}
