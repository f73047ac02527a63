package children_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestAnApprovalRunsNothingForADelegateThatIsNoLongerGranted(t *testing.T) {
	t.Parallel()
	const key = "acme-0123456789abcdef"
	const tenants = "[tenants.acme]\napi_keys = ['" + key + "']\nagents = ['lead', 'kid']\n"
	c := newCrew(t)
	r := c.startWith(t, map[string]string{"tenants.toml": tenants}, "--tenants", "tenants.toml")
	a := r.With("X-API-Key", key)
	root := a.Send(t, a2atest.Text(ask("kid", "delete_note revoked")))
	wantQuestion(t, root, "revoked")

	testkit.WriteFile(t, filepath.Join(r.Server.Dir, "tenants.toml"), strings.Replace(tenants, ", 'kid'", "", 1))
	r.Server.Signal(syscall.SIGHUP)
	r.Server.AwaitLog(t, regexp.MustCompile("reloaded.*tenants"))
	a2atest.WantAnswer(t, a.Send(t, reply(root, a2a.NewTextPart("approve"))), toolError+"The agent's task was canceled.")
	storetest.Equal(t, c.runs("delete_note", "revoked"), 0)
}
