package storetest

import (
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

var (
	namesake = task.Caller{Tenant: "other", User: Alice.User}
	// wideningScopes reach none, one and then two of threeUsers.
	wideningScopes = []store.Scope{{Caller: Alice, ContextID: "c"}, {Caller: Alice}, {Caller: task.Caller{Tenant: Alice.Tenant}, WholeTenant: true}}
	threeUsers     = []task.Caller{Alice, colleague, namesake}
)

var purgeTests = map[string]func(*testing.T, store.Store, store.Store){
	"an approver keeps one key until it is purged": func(t *testing.T, a, b store.Store) {
		for _, user := range threeUsers {
			key := user.Tenant + user.User
			Equal(t, testkit.Must(a.ApproverKey(t.Context(), user, key))(t), key)
			Equal(t, testkit.Must(b.ApproverKey(t.Context(), user, "another"))(t), key)
		}
		Is(t, ErrorOf(b.FindApproverKey(t.Context(), "other", store.KeyID("acmealice"))), store.ErrNotFound)
		for reached, scope := range wideningScopes {
			Is(t, a.Purge(t.Context(), scope), nil)
			for i, user := range threeUsers {
				key, err := b.FindApproverKey(t.Context(), user.Tenant, store.KeyID(user.Tenant+user.User))
				if i < reached {
					Is(t, err, store.ErrNotFound)
				} else {
					Equal(t, key, user.Tenant+user.User)
				}
			}
		}
		Equal(t, testkit.Must(b.ApproverKey(t.Context(), Alice, "another"))(t), "another")
	},
	"a purge drops its user's quota counts, and no others": func(t *testing.T, a, b store.Store) {
		accounts := []string{store.UserAccount(Alice), store.UserAccount(colleague), Alice.Tenant}
		for _, account := range accounts {
			testkit.Must(a.Reserve(t.Context(), store.Ticket{Account: account, Slot: 1, Nonce: 1}, store.Quota{}))(t)
		}
		Is(t, b.Purge(t.Context(), store.Scope{Caller: Alice}), nil)
		for i, want := range []store.Usage{{}, {Turns: 1, Running: 1}, {Turns: 1, Running: 1}} {
			Equal(t, testkit.Must(a.Usage(t.Context(), accounts[i]))(t), want)
		}
	},
	"every replica can tell when a user was erased": func(t *testing.T, a, b store.Store) {
		for reached, scope := range wideningScopes {
			before := time.Now().Truncate(time.Microsecond)
			Is(t, a.AnonymizeUsage(t.Context(), scope), nil)
			for i, at := range testkit.Must(b.ErasedAt(t.Context(), threeUsers))(t) {
				if i < reached && at.Before(before) || i >= reached && !at.IsZero() {
					t.Errorf("after %+v at %v, %v was erased at %v", scope, before, threeUsers[i], at)
				}
			}
		}
	},
}
