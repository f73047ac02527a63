package mcp

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// inherited is all that a child gets of the gateway's environment.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "SSL_CERT_DIR", "SSL_CERT_FILE", "TERM", "TMPDIR", "TZ", "USER",
}

// startChild runs the server's command until the session's life ends. The SDK's CommandTransport
// would neither bound a reply nor end the processes that the command starts.
func (s *session) startChild() (sdk.Transport, error) {
	cfg := &s.source.cfg
	cmd := exec.Command(cfg.Command[0], cfg.Command[1:]...)
	cmd.Env = environment(cfg.Env)
	cmd.SysProcAttr = childAttributes()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Wait would close a StdoutPipe, and lose the last reply of a child that then exits.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	cmd.Stdout = childStdout
	context.AfterFunc(s.life, func() { stdout.Close() })

	started := make(chan error)
	s.child.Go(func() {
		// Linux kills the child when the thread that started it ends, so that thread must last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			s.supervise(cmd, stdin)
		}
	})
	return &sdk.IOTransport{Reader: stdout, Writer: stdin, MaxLineLength: s.source.pool.options.MaxReplyBytes}, <-started
}

// supervise waits for the child. When the session ends, it closes the child's input, then asks
// its process group to end, then kills it, as the specification suggests.
func (s *session) supervise(cmd *exec.Cmd, stdin io.Closer) {
	group := -cmd.Process.Pid
	exited := make(chan struct{})
	stop := context.AfterFunc(s.life, func() {
		stdin.Close()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			select {
			case <-exited:
				return
			case <-time.After(grace / 2):
				_ = syscall.Kill(group, signal)
			}
		}
	})
	err := cmd.Wait()
	close(exited)
	_ = syscall.Kill(group, syscall.SIGKILL) // whatever it left behind
	if stop() && err != nil {
		s.source.logger.Warn("MCP server process ended", "error", err)
	}
}

func environment(configured map[string]string) []string {
	env := make([]string, 0, len(inherited)+len(configured)) // never nil, which would inherit everything
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range configured {
		env = append(env, name+"="+value)
	}
	return env
}
