// Package redistest starts real Redis servers on free loopback ports. They are killed when the
// test ends. AURA_TEST_REDIS_SERVER names the program, such as valkey-server.
package redistest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/testkit"
)

// Durable is the configuration under which a killed server loses no acknowledged write.
var Durable = []string{"appendonly yes", "appendfsync always"}

// Server is one server process.
type Server struct {
	// Addr is its host and port.
	Addr string
	// URL leads to it as the default user.
	URL string
	// CAFile is set for a TLS server.
	CAFile string
	// Client is for looking at the server and steering it.
	Client *redis.Client

	dir    string
	args   []string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs a standalone server with these lines of configuration, and waits until it answers.
func Start(t testing.TB, config ...string) *Server {
	t.Helper()
	return start(t, nil, nil, fixed(config...))
}

func fixed(config ...string) func() []string { return func() []string { return config } }

// start asks for the configuration at each attempt. With a certificate the server speaks only TLS.
func start(t testing.TB, secure *certificate, args []string, config func() []string) *Server {
	t.Helper()
	// Another process may take a port between our finding it free and the server binding it.
	const attempts = 5
	for attempt := 1; ; attempt++ {
		s := &Server{Addr: FreeAddr(), dir: t.TempDir()}
		s.URL, s.args = "redis://"+s.Addr, append([]string{filepath.Join(s.dir, "server.conf")}, args...)
		options := &redis.Options{Addr: s.Addr, Protocol: 2, DialerRetries: 1, ReadTimeout: testkit.Patience}
		lines := append([]string{"bind 127.0.0.1", "logfile server.log", "port " + s.port()}, config()...)
		if secure != nil {
			s.URL, s.CAFile, options.TLSConfig = "rediss://"+s.Addr, secure.file, secure.client
			lines = append(lines, secure.config(s.port())...)
		}
		if len(args) == 0 {
			lines = append([]string{`save ""`, "repl-diskless-sync-delay 0"}, lines...)
		}
		testkit.WriteFile(t, s.args[0], strings.Join(lines, "\n")+"\n")
		s.Client = redis.NewClient(options)
		t.Cleanup(func() {
			s.Kill()
			_ = s.Client.Close()
		})
		if err := s.launch(); err == nil {
			return s
		} else if attempt == attempts {
			t.Fatal(err)
		}
	}
}

// FreeAddr is a loopback address for a listener that will be stopped and started again.
func FreeAddr() string { return "127.0.0.1:" + strconv.Itoa(freePort()) }

// freePort stays below the ports that the kernel gives to connections, one of which could
// otherwise take a server's port while it restarts.
func freePort() int {
	for {
		port := 10_000 + rand.IntN(20_000)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = listener.Close()
			return port
		}
	}
}

func (s *Server) launch() error {
	log := filepath.Join(s.dir, "server.log")
	_ = os.Remove(log)
	cmd := exec.Command(cmp.Or(os.Getenv("AURA_TEST_REDIS_SERVER"), "redis-server"), s.args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // it only ever ends by being killed or failing to start
		close(exited)
	}()
	for deadline := time.Now().Add(testkit.Patience); time.Now().Before(deadline); {
		// Its own log shows that it is this process that has the port.
		text, _ := os.ReadFile(log)
		listening := strings.Contains(string(text), "Ready to accept") || strings.Contains(string(text), "Sentinel ID")
		if listening && s.Client.Ping(context.Background()).Err() == nil {
			return nil
		}
		select {
		case <-exited:
			text, _ = os.ReadFile(log)
			return fmt.Errorf("%s exited:\n%s%s", cmd.Path, &stderr, text)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return fmt.Errorf("%s never answered", cmd.Path)
}

// Kill ends the server as a crash does, and waits until it is gone.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
}

// Restart kills the server if it runs, and starts it again on the same port and files.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Kill()
	if err := s.launch(); err != nil {
		t.Fatal(err)
	}
}

// Freeze stops the process, leaving its connections open.
func (s *Server) Freeze() { _ = s.cmd.Process.Signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (s *Server) Thaw() { _ = s.cmd.Process.Signal(syscall.SIGCONT) }

// Do runs a command that must succeed, and returns its reply.
func (s *Server) Do(t testing.TB, command ...any) any {
	t.Helper()
	reply, err := s.Client.Do(context.Background(), command...).Result()
	if err != nil {
		t.Fatalf("%v: %v", command, err)
	}
	return reply
}

// Info returns one field of the server's INFO.
func (s *Server) Info(t testing.TB, field string) string {
	t.Helper()
	_, rest, _ := strings.Cut(s.Do(t, "info", "all").(string), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Keys lists the keys that match a pattern.
func (s *Server) Keys(t testing.TB, pattern string) []string {
	t.Helper()
	keys, err := s.Client.Keys(context.Background(), pattern).Result()
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

// AddUser creates an ACL user with these rules, and returns the URL that signs in as it.
func (s *Server) AddUser(t testing.TB, name, password, rules string) string {
	t.Helper()
	command := []any{"acl", "setuser", name, "on", ">" + password}
	for rule := range strings.FieldsSeq(rules) {
		command = append(command, rule)
	}
	s.Do(t, command...)
	return strings.Replace(s.URL, "://", "://"+name+":"+password+"@", 1)
}

func (s *Server) port() string {
	_, port, _ := net.SplitHostPort(s.Addr)
	return port
}
