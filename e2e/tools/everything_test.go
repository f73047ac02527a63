package tools_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func everythingScript(t *testing.T) string {
	t.Helper()
	return filepath.Join(testkit.NodeDir(t), "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
}

// everything is the reference MCP server over HTTP. Given a port it would listen on every
// interface, so it gets a Unix socket, and a loopback port that outlasts restarts leads there.
type everything struct {
	origin, socket, mode string
	stop                 func()
}

func startEverything(t *testing.T, mode string) *everything {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	e := &everything{origin: "http://" + listener.Addr().String(), socket: filepath.Join(t.TempDir(), "s"), mode: mode}
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			go e.relay(outer)
		}
	}()
	e.start(t)
	return e
}

func (e *everything) relay(outer net.Conn) {
	defer outer.Close()
	inner, err := net.Dial("unix", e.socket)
	if err != nil {
		return
	}
	go func() {
		defer inner.Close()
		_, _ = io.Copy(inner, outer)
	}()
	_, _ = io.Copy(outer, inner)
}

func (e *everything) start(t *testing.T) {
	t.Helper()
	cmd := exec.Command("node", everythingScript(t), e.mode)
	cmd.Env = []string{"PORT=" + e.socket}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	e.stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = os.Remove(e.socket)
	}
	t.Cleanup(e.stop)
	testkit.Eventually(t, "server-everything listens", func() bool {
		_, err := os.Stat(e.socket)
		return err == nil
	})
}

// warm waits out a start that is slower than a turn's patience, as it can be on a busy machine.
func warm(t *testing.T, client a2atest.Client) {
	t.Helper()
	testkit.Eventually(t, "the tools work", func() bool { return answer(t, client, `echo {"message":"up"}`) == "Echo: up" })
}

func useEverything(t *testing.T, client a2atest.Client) {
	t.Helper()
	warm(t, client)
	testkit.Contains(t, answer(t, client, `get-sum {"a":2,"b":40} & get-tiny-image {}; get-structured-content {"location":"Chicago"} & get-sum {"a":"x"}`),
		"The sum of 2 and 40 is 42.", "[image: image/png, ", `"temperature"`, "validation")
}

func TestEverythingOverHTTP(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ transport, mode, path string }{{"http_streamable", "streamableHttp", "/mcp"}, {"sse", "sse", "/sse"}} {
		t.Run(c.transport, func(t *testing.T) {
			t.Parallel()
			tools := startEverything(t, c.mode)
			model := modeltest.Start(t, func(call *modeltest.Call) {
				if call.Prompt() == `echo {"message":"again"}` && len(call.ToolResults()) == 0 {
					tools.stop() // after the listing, so that the call itself meets the restart
					tools.start(t)
				}
				mcptest.FollowPrompt(call)
			})
			server, client := startGateway(t, model.AgentTOML("a")+
				fmt.Sprintf("[mcp.servers.everything]\ntransport = %q\nurl = %q\n", c.transport, tools.origin+c.path))
			useEverything(t, client)
			testkit.Same(t, answer(t, client, `echo {"message":"again"}`), "Echo: again")
			testkit.Lacks(t, server.FinalLogs(t), "left out")
		})
	}
}

func TestEverythingOverStdio(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			// The shell outlives its input, so only the gateway's own measures can end it.
			command := `echo $$ > child.pid; node "$0" stdio; exec sleep 120`
			model := modeltest.Start(t, mcptest.FollowPrompt)
			server, client := startGateway(t, model.AgentTOML("a")+fmt.Sprintf(
				"[mcp.servers.everything]\ntransport = 'stdio'\ncmd = ['sh', '-c', %q]\nargs = [%q]\nenv = { NAMED = 'passed-on' }\n",
				command, everythingScript(t)))
			useEverything(t, client)
			env := answer(t, client, "get-env {}")
			testkit.Contains(t, env, "passed-on")
			testkit.Lacks(t, env, "never-inherited")

			pid, err := os.ReadFile(filepath.Join(server.Dir, "child.pid"))
			if err != nil {
				t.Fatal(err)
			}
			server.Signal(signal)
			mcptest.AwaitExit(t, strings.TrimSpace(string(pid)))
		})
	}
}
