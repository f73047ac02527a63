package mcp

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
)

func TestChildGetsOnlyASafeEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "secret")
	cfg := stdioConfig()
	cfg.Env["NAMED"] = "given"
	env := use(t, newPool(t, Options{}).Source(cfg), from("ann"), "env", "").Text
	if strings.Contains(env, "OPENAI_API_KEY") || !strings.Contains(env, "NAMED=given") || !strings.Contains(env, "PATH=") {
		t.Errorf("the child's environment is:\n%s", env)
	}
}

func TestEachCallerHasAChildAndAllEndWithThePool(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{})
	source := pool.Source(stdioConfig())
	ann, bob := use(t, source, from("ann"), "pid", "").Text, use(t, source, from("bob"), "pid", "").Text
	if ann == bob {
		t.Error("two callers share a child")
	}
	wantText(t, use(t, source, from("ann"), "pid", ""), ann)
	grandchild := use(t, source, from("ann"), "spawn", "").Text
	pool.Close()
	for _, pid := range []string{ann, bob, grandchild} {
		mcptest.AwaitExit(t, pid)
	}
}

func TestCrashedChildFailsOneCallAndIsReplaced(t *testing.T) {
	t.Parallel()
	source := newPool(t, Options{}).Source(stdioConfig())
	wantError(t, use(t, source, from("ann"), "crash", ""), "may have run")
	wantText(t, use(t, source, from("ann"), "echo", "back"), "back")
}

func TestChildThatStopsReadingDoesNotHangACall(t *testing.T) {
	t.Parallel()
	cfg := stdioConfig()
	cfg.Timeout = 2 * time.Second
	source := newPool(t, Options{}).Source(cfg)
	child := use(t, source, from("ann"), "pid", "").Text
	pid, err := strconv.Atoi(child)
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the child stops", func() bool { return mcptest.ProcessState(child) == "T" })
	wantError(t, use(t, source, from("ann"), "echo", strings.Repeat("x", 1<<20)), "timed out")
	mcptest.AwaitExit(t, child)
	wantText(t, use(t, source, from("ann"), "echo", "back"), "back")
}

func TestChildMayKnowOnlyOneProtocolEra(t *testing.T) {
	t.Parallel()
	for variable, method := range map[string]string{"EXIT_ON": "server/discover", "REFUSE": "initialize"} {
		cfg := stdioConfig()
		cfg.Env[variable] = method
		wantText(t, use(t, newPool(t, Options{}).Source(cfg), from("ann"), "echo", method), method)
	}
}

func TestMissingCommandIsAnOutage(t *testing.T) {
	t.Parallel()
	cfg := stdioConfig()
	cfg.Command = []string{"no-such-mcp-server"}
	if failure := failureOf(t, newPool(t, Options{}).Source(cfg)); !strings.Contains(failure.Cause.Error(), "not found") {
		t.Error(failure)
	}
}
