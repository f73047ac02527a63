package fairness_test

import (
	"fmt"
	"testing"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func TestManyUsersOfOneTenantLeaveAnMCPSession(t *testing.T) {
	t.Parallel()
	tools := mcptest.Start(t, mcptest.Options{})
	agent := modeltest.Start(t, mcptest.FollowPrompt).AgentTOML("a") + tools.TOML("notes")
	hog, calm := startHogAndCalm(t, agent, nil, "--mcp-max-sessions", "10", "--user-header", "X-User")
	for user := range 15 {
		hog.With("X-User", fmt.Sprint(user)).Start(t, a2atest.Text("slow_read a"))
	}
	testkit.Eventually(t, "the hog has its share", func() bool { return len(tools.Runs("slow_read")) >= 9 })
	a2atest.WantAnswer(t, calm.With("X-User", "ann").Send(t, a2atest.Text("echo b")), "b")
	storetest.Equal(t, len(tools.Runs("slow_read")), 9)
	tools.Release()
}
