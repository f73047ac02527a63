package store

import (
	"context"
	"encoding/base64"

	"github.com/aura-gateway/aura/internal/task"
)

// ApproverKeys keeps a key for each user who has decided an approval. Their name and reasons lie in other people's
// tasks only under that key, so Purge erases them everywhere by dropping it.
type ApproverKeys interface {
	// ApproverKey returns a user's key. If they have none, fresh becomes it.
	ApproverKey(ctx context.Context, approver task.Caller, fresh string) (string, error)
	// FindApproverKey returns the key with that KeyID, or ErrNotFound.
	FindApproverKey(ctx context.Context, tenant, id string) (string, error)
}

// KeyID names an approver's key, and tells nothing of it or its user.
func KeyID(key string) string {
	sum := task.Digest(key)
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}
