package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait for an event. It is generous, since it only matters on failure.
const Patience = 60 * time.Second

// Options say how to start a server.
type Options struct {
	// Files are written to the server's working folder, by relative path.
	Files map[string]string
	// Args follow "--port 0".
	Args []string
	// Env holds NAME=value pairs. Only PATH and HOME are inherited.
	Env []string
	// Binary is the program to run, if it is not the one built from the checkout.
	Binary string
}

// Server is a running aura-web-server process.
type Server struct {
	// URL is its origin, such as http://127.0.0.1:4711.
	URL string
	// Dir is its working folder.
	Dir string

	cmd    *exec.Cmd
	output *output
	exited chan struct{}
}

var listening = regexp.MustCompile(`listening.*?(https?://[^\s"]+)`)

// Command prepares the binary to run in a new folder that holds the files.
func Command(t testing.TB, options Options) *exec.Cmd {
	t.Helper()
	if options.Binary == "" {
		options.Binary = Binary(t)
	}
	cmd := exec.Command(options.Binary, options.Args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GORACE=atexit_sleep_ms=0"}, options.Env...)
	for name, content := range options.Files {
		WriteFile(t, filepath.Join(cmd.Dir, name), content)
	}
	return cmd
}

// WriteFile writes a file and the folders that lead to it.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Start runs the server on a free port and waits until it listens. When the test ends the
// server is killed, and a data race in it fails the test.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	options.Args = append([]string{"--port", "0"}, options.Args...)
	cmd := Command(t, options)
	s := &Server{Dir: cmd.Dir, cmd: cmd, output: &output{changed: make(chan struct{})}, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = s.output, s.output
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(s.exited)
	}()
	t.Cleanup(func() {
		s.Signal(syscall.SIGKILL)
		<-s.exited
		if strings.Contains(s.Logs(), "WARNING: DATA RACE") {
			t.Error("data race in the server")
		}
		if t.Failed() {
			t.Logf("server output:\n%s", s.Logs())
		}
	})
	s.URL = s.AwaitLog(t, listening)[1]
	return s
}

// Signal signals the server, if it is still running.
func (s *Server) Signal(signal os.Signal) { _ = s.cmd.Process.Signal(signal) }

// Wait waits for the server to exit and returns its exit code.
func (s *Server) Wait(t testing.TB) int {
	t.Helper()
	Receive(t, s.exited)
	return s.cmd.ProcessState.ExitCode()
}

// Logs is what the server has printed so far.
func (s *Server) Logs() string {
	text, _ := s.output.read()
	return text
}

// FinalLogs stops the server and returns all that it printed. Lines are written in batches,
// so only this can show that something was never logged.
func (s *Server) FinalLogs(t testing.TB) string {
	t.Helper()
	s.Signal(syscall.SIGTERM)
	s.Wait(t)
	return s.Logs()
}

// AwaitLog waits until the server's output matches, and returns the match and its groups.
func (s *Server) AwaitLog(t testing.TB, pattern *regexp.Regexp) []string {
	t.Helper()
	deadline := time.After(Patience)
	for exited := false; ; {
		text, changed := s.output.read()
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match
		}
		if exited {
			t.Fatalf("the server exited without printing %q", pattern)
		}
		select {
		case <-changed:
		case <-s.exited:
			exited = true
		case <-deadline:
			t.Fatalf("the server never printed %q", pattern)
		}
	}
}

// Receive waits for a value from the channel, or for it to close.
func Receive[T any](t testing.TB, channel <-chan T) T {
	t.Helper()
	select {
	case value := <-channel:
		return value
	case <-time.After(Patience):
		t.Fatal("the awaited event never happened")
		panic("unreachable")
	}
}

// Eventually polls for a condition in another process that offers no event to wait on.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

type output struct {
	mu      sync.Mutex
	buffer  bytes.Buffer
	changed chan struct{}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.changed)
	o.changed = make(chan struct{})
	return o.buffer.Write(p)
}

func (o *output) read() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String(), o.changed
}
