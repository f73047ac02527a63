package gateway_test

import (
	"fmt"
	"net/url"
	"os"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

func TestCommandLine(t *testing.T) {
	t.Parallel()
	type options = testkit.Options
	demo := func(args ...string) []string { return append([]string{"check", "--provider", "demo"}, args...) }
	agent := map[string]string{"config.toml": demoAgent("from-file")}
	named := func(env string) map[string]string {
		return map[string]string{"config.toml": demoAgent("{{ env.NAME }}"), ".env": env}
	}
	for name, run := range map[string]struct {
		options
		exit int
		says []string
	}{
		"help":                  {options{Args: []string{"--help"}}, 0, []string{"--enable-a2a", "AURA_ENABLE_A2A", "CONFIG_PATH"}},
		"version":               {options{Args: []string{"--version"}}, 0, []string{"aura-web-server "}},
		"keygen":                {options{Args: []string{"keygen"}}, 0, []string{"key: ", "hash: sha256:"}},
		"check":                 {options{Args: []string{"check"}, Files: agent}, 0, []string{"ok: from-file"}},
		"flag beats variable":   {options{Args: demo("--port", "1"), Env: []string{"PORT=junk", "CONFIG_PATH=missing.toml"}}, 0, []string{"ok: demo"}},
		"variable beats .env":   {options{Args: []string{"check"}, Files: named("NAME=dotenv"), Env: []string{"NAME=real"}}, 0, []string{"ok: real"}},
		".env from Windows":     {options{Args: []string{"check"}, Files: named("\uFEFFNAME=dotenv\r\n\r\n# note\r\n")}, 0, []string{"ok: dotenv\n"}},
		".env beats default":    {options{Args: demo(), Files: map[string]string{".env": "HOST=0.0.0.0"}}, 1, []string{"0.0.0.0"}},
		"bad .env":              {options{Args: demo(), Files: map[string]string{".env": "just words"}}, 1, []string{".env"}},
		"no agent":              {options{}, 1, []string{"--config", "--provider demo"}},
		"unknown flag":          {options{Args: demo("--bind", "x")}, 1, []string{"--bind"}},
		"unknown command":       {options{Args: []string{"serve"}}, 1, []string{`"serve"`}},
		"bad variable":          {options{Args: demo(), Env: []string{"AURA_TURN_TIMEOUT_SECS=soon"}}, 1, []string{"AURA_TURN_TIMEOUT_SECS", "seconds"}},
		"open to the network":   {options{Args: demo("--host", "0.0.0.0")}, 1, []string{"AURA_A2A_TOKEN", "--tenants", "--allow-unauthenticated"}},
		"short token":           {options{Args: demo(), Env: []string{"AURA_A2A_TOKEN=short"}}, 1, []string{"16 characters"}},
		"unset token":           {options{Args: demo("--token-env", "MY_TOKEN")}, 1, []string{"--token-env", "not set"}},
		"URL with a query":      {options{Args: demo("--server-url", "https://example.com/aura?a")}, 1, []string{"no user, query"}},
		"any origin, no token":  {options{Args: demo("--cors-allow", "*")}, 1, []string{"every web page"}},
		"origin with a path":    {options{Args: demo("--cors-allow", "https://example.com/app")}, 1, []string{"--cors-allow"}},
		"URL with no scheme":    {options{Args: demo("--server-url", "example.com")}, 1, []string{"--server-url"}},
		"bad Redis URL":         {options{Args: demo("--session-store", "redis", "--session-store-url", "nonsense")}, 1, []string{"Redis URL"}},
		"unknown default":       {options{Args: demo("--default-agent", "x")}, 1, []string{"DEFAULT_AGENT 'x' does not match"}},
		"Redis with no URL":     {options{Args: demo(), Env: []string{"AURA_SESSION_STORE=Redis"}}, 1, []string{"requires AURA_SESSION_STORE_URL"}},
		"unknown key in a file": {options{Args: []string{"check"}, Files: map[string]string{"config.toml": demoAgent("a", "colour = 1")}}, 1, []string{"config.toml", "colour"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := testkit.Command(t, run.options)
			output, _ := cmd.CombinedOutput() // the exit code is checked
			wantEqual(t, fmt.Sprintf("exit code after %q", output), cmd.ProcessState.ExitCode(), run.exit)
			testkit.Contains(t, string(output), run.says...)
		})
	}
}

func TestProbe(t *testing.T) {
	t.Parallel()
	f := startDemo(t)
	address, _ := url.Parse(f.URL)
	probe := func() error {
		return testkit.Command(t, testkit.Options{Args: []string{"probe"}, Env: []string{"HOST=0.0.0.0", "PORT=" + address.Port()}}).Run()
	}
	if err := probe(); err != nil {
		t.Errorf("probing a live server: %v", err)
	}
	f.server.Signal(os.Interrupt)
	f.server.Wait(t)
	if probe() == nil {
		t.Error("probing a stopped server succeeded")
	}
}
