package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/config"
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
	signalChild(t, child, syscall.SIGSTOP)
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

// serveScripted is a server that no SDK keeps in order. It prints the banner, and for each call the
// call's text, with $ID replaced. It repeats on stdout whatever else it is sent.
func serveScripted(banner string) {
	fmt.Println(banner)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments mcptest.Arguments }
		}
		_ = json.Unmarshal(lines.Bytes(), &request)
		reply := func(result string) { fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result) }
		fmt.Println("received", lines.Text())
		switch request.Method {
		case methodInitialize:
			reply(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`)
		case "tools/list":
			reply(`{"tools":[{"name":"print","inputSchema":{"type":"object"}}]}`)
		case methodCall:
			fmt.Println(strings.ReplaceAll(request.Params.Arguments.Text, "$ID", string(request.ID)))
		}
	}
}

func scriptedConfig() config.MCPServer {
	cfg := stdioConfig()
	cfg.Env["SCRIPTED"] = "Weather server 1.2 is starting"
	return cfg
}

const sunny = `{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"sunny"}]}}`

func TestStrayLinesOnStdoutAreSkipped(t *testing.T) {
	t.Parallel()
	ann := startTurn(t, newPool(t, Options{MaxReplyBytes: 1000}).Source(scriptedConfig()), from("ann"))
	for _, stray := range []string{
		"looking it up", "", "\x1b[32mINFO\x1b[0m ready\r", "42", "[1, 2]", "[INFO] a \"quote", `{'python': True}`, `{"open": [`,
		`{"level":"info","id":$ID,"result":"ok"}`, `{"jsonrpc":"2.0","id":7,"result":{}}`, `{"jsonrpc":"2.0","method":"notifications/message"}`,
		strings.Repeat("long ", 5000),
	} {
		wantText(t, ann.call("print", stray+"\n"+sunny), "sunny")
	}
	wantText(t, ann.call("print", "["+sunny+"]\r"), "sunny")
}

func TestUnreadableLineFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	ann := startTurn(t, newPool(t, Options{MaxReplyBytes: 1000}).Source(scriptedConfig()), from("ann"))
	long := strings.Repeat(`\"id\":1,\\`, 2000)
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":$ID}`: "it has no result",
		`{"result":{"structuredContent":{"mean":NaN}},"jsonrpc":"2.0","id":$ID}`:               "not valid JSON",
		`{"jsonrpc":"2.0","id":$ID,"result":{"content":[`:                                      "not valid JSON",
		`{"jsonrpc":"2.0","id":$ID,"error":"boom"}`:                                            "its error is malformed",
		`{"result":{"id":1,"content":[{"text":"` + long + `"}]}, "jsonrpc": "2.0", "id": $ID}`: "limit of 1000 bytes",
	} {
		wantError(t, ann.call("print", line), want)
		wantText(t, ann.call("print", sunny), "sunny")
	}
}

// logOf returns what the pool has logged by the time that it is closed.
func logOf(t *testing.T, work func(*Pool)) string {
	t.Helper()
	var log bytes.Buffer
	pool := newPool(t, Options{Logger: slog.New(slog.NewJSONHandler(&log, nil))})
	work(pool)
	pool.Close()
	return log.String()
}

func TestDeadChildsLastWordsAreLoggedWithoutSecrets(t *testing.T) {
	t.Parallel()
	cfg := stdioConfig()
	cfg.Env["TOKEN"], cfg.Env["PIN"], cfg.Env["MODE"] = "hunter2-hunter2-hunter2", "4711", "e"
	cfg.Env["KEY"] = strings.Repeat("hunter2", 500)
	for _, status := range []int{0, 3} {
		log := logOf(t, func(pool *Pool) {
			words := "early " + strings.Repeat("$KEY", 10) + " login denied: $TOKEN, pin $PIN, at postgres://ann:hunter2@db/x\n"
			invoke(t.Context(), listed(t, pool.Source(cfg), from("ann"))["die_saying"], from("ann"), mcptest.Arguments{Text: words, Times: status})
		})
		if strings.Contains(log, "hunter2") || !strings.Contains(log, fmt.Sprint("exit status ", status)) ||
			!strings.Contains(log, `login denied: [redacted], pin [redacted], at [redacted]"`) {
			t.Errorf("the log is %s", log)
		}
	}
}

func TestDeadChildsArgumentsAreNotLogged(t *testing.T) {
	t.Parallel()
	cfg := stdioConfig()
	cfg.Command = []string{"sh", "-c", `echo "bad usage: $*" >&2`, "server", "--password", "hunter2-one", "--token=hunter2-two", "X-Key: hunter2-three", "work"}
	log := logOf(t, func(pool *Pool) { wantOutage(t, pool.Source(cfg), "ann", "is unavailable") })
	if !strings.Contains(log, "bad usage: --password [redacted] --token=[redacted] [redacted] work") {
		t.Errorf("the log is %s", log)
	}
}

func TestChildThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	cfg := stdioConfig()
	cfg.Command = []string{"sh", "-c", "yes filler | head -n 100000 >&2; echo API_KEY is not set >&2; exit 2"}
	log := logOf(t, func(pool *Pool) { wantOutage(t, pool.Source(cfg), "ann", "is unavailable") })
	if !strings.Contains(log, `filler\nAPI_KEY is not set"`) || len(log) > 2*loggedStderrBytes {
		t.Errorf("the log has %d bytes: %.3000s", len(log), log)
	}
}

func TestChildThatIsClosedLogsNothing(t *testing.T) {
	t.Parallel()
	if log := logOf(t, func(pool *Pool) { listed(t, pool.Source(stdioConfig()), from("ann")) }); log != "" {
		t.Errorf("the log is %s", log)
	}
}
