package peer

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

func requestFrom(tenant, user, contextID, messageID string) *task.Request {
	key := task.Key{Caller: task.Caller{Tenant: tenant, User: user}, ID: a2a.NewTaskID()}
	return &task.Request{Key: key, ContextID: contextID, Message: &a2a.Message{ID: messageID}}
}

func TestIDsAreStableAndNeverShared(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, fields := range [][4]string{
		{"a", "b", "c", "s"}, {"ab", "", "c", "s"}, {"a", "", "bc", "s"}, {"b", "a", "c", "s"}, {"a", "b", "c", "other"},
	} {
		first, retry := requestFrom(fields[0], fields[1], fields[2], "m"), requestFrom(fields[0], fields[1], fields[2], "m")
		contextID, messageID := ContextID(first, fields[3]), MessageID(first, fields[3], "")
		if contextID != ContextID(retry, fields[3]) || messageID != MessageID(retry, fields[3], "") {
			t.Errorf("%q: a retry has other ids", fields)
		}
		if seen[contextID] || seen[messageID] || messageID == MessageID(first, fields[3], "next step") {
			t.Errorf("%q: an id is shared", fields)
		}
		seen[contextID], seen[messageID] = true, true
	}
}

func TestALongMessageIDIsCutButStaysDistinct(t *testing.T) {
	t.Parallel()
	stem := strings.Repeat("é", 127)
	one, two := MessageID(requestFrom("t", "", "c", stem+"1"), "s", ""), MessageID(requestFrom("t", "", "c", stem+"2"), "s", "")
	if one == two || len(one) > 256 || !utf8.ValidString(one) || !strings.HasPrefix(one, stem[:200]) {
		t.Errorf("got %q and %q", one, two)
	}
}
