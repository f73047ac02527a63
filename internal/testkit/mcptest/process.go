package mcptest

import (
	"os"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

// ProcessState is Linux's letter for the state of a process, or empty if there is none.
func ProcessState(pid string) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, state, _ := strings.Cut(string(status), "State:\t")
	return state[:min(len(state), 1)]
}

// AwaitExit waits until a process has ended, whether or not anything has reaped it.
func AwaitExit(t testing.TB, pid string) {
	t.Helper()
	if strings.Trim(pid, "0123456789") != "" || pid == "" {
		t.Fatalf("%q is not a process id", pid)
	}
	testkit.Eventually(t, "process "+pid+" ends", func() bool {
		state := ProcessState(pid)
		return state == "" || state == "Z"
	})
}
