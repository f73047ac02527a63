package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/seal"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// An approver's name and reason lie in somebody else's task, where their own erasure would not find them. So they are
// stored sealed under the approver's key, as the key's id, a dot and the sealed text.

// approverSaid is what is sealed.
type approverSaid struct {
	By     *audit.Person `json:"by"`
	Reason string        `json:"reason,omitempty"`
}

func rulingBinding(tenant, approval string) seal.Binding {
	return task.Digest(tenant, "ruling", approval)
}

// SealRuling returns an approver's ruling on an approval as it is stored.
func SealRuling(ctx context.Context, keys store.ApproverKeys, approval string, ruling task.Ruling) ([]byte, error) {
	approver := task.Caller{Tenant: ruling.By.Tenant, User: ruling.By.User}
	key, err := keys.ApproverKey(ctx, approver, seal.NewKey())
	if err != nil {
		return nil, err
	}
	said, err := json.Marshal(approverSaid{ruling.By, ruling.Reason})
	if err != nil {
		return nil, err
	}
	sealed := store.KeyID(key) + "." + seal.Keys{key}.Seal(said, rulingBinding(approver.Tenant, approval))
	return json.Marshal(task.Ruling{Approved: ruling.Approved, Sealed: sealed})
}

// openSaid returns nothing if the approver has been erased, or the text is damaged.
func openSaid(ctx context.Context, keys store.ApproverKeys, tenant, approval, sealed string) (said approverSaid, _ error) {
	id, text, _ := strings.Cut(sealed, ".")
	key, err := keys.FindApproverKey(ctx, tenant, id)
	if errors.Is(err, store.ErrNotFound) {
		return said, nil
	} else if err != nil {
		return said, err
	}
	if opened, wrong := (seal.Keys{key}).Open(text, rulingBinding(tenant, approval)); wrong == nil {
		_ = json.Unmarshal(opened, &said) // it opened, so it is what SealRuling wrote
	}
	return said, nil
}

// openRuling reads a stored ruling. By is nil if it closed an approval that nobody decided, is damaged, or its
// approver has been erased since, and then it must not count.
func (t *Turn) openRuling(ctx context.Context, approval string, stored []byte) (ruling task.Ruling, _ error) {
	if readable := json.Unmarshal(stored, &ruling) == nil; !readable {
		return task.Ruling{}, nil
	} else if ruling.Sealed == "" {
		return ruling, nil
	}
	said, err := openSaid(ctx, t.runner.options.Store, t.request.Tenant, approval, ruling.Sealed)
	ruling.By, ruling.Reason = said.By, said.Reason
	return ruling, err
}

// OpenDecisions fills in who made the sealed decisions among a tenant's steps, and why.
func OpenDecisions(ctx context.Context, keys store.ApproverKeys, tenant string, steps []task.Step) error {
	for i := range steps {
		if d := steps[i].Decision; d != nil && d.Sealed != "" && d.By == nil {
			said, err := openSaid(ctx, keys, tenant, d.Approval, d.Sealed)
			if err != nil {
				return err
			}
			d.By, d.Reason = said.By, said.Reason
		}
	}
	return nil
}

// openDecisions is for steps that the turn's agent has yet to see.
func (t *Turn) openDecisions(ctx context.Context, steps []task.Step) error {
	_, err := retryWhileAway(ctx, func() (any, error) { return nil, OpenDecisions(ctx, t.runner.options.Store, t.request.Tenant, steps) })
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
