package mcp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// inherited is all that a child gets of the gateway's environment.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "SSL_CERT_DIR", "SSL_CERT_FILE", "TERM", "TMPDIR", "TZ", "USER",
}

var (
	errChildEnded = errors.New("its process ended")
	errChildDeaf  = errors.New("its process stopped reading")
)

// startChild runs the server's command until the session ends.
func (s *session) startChild() (transport, error) {
	cfg, stderr := &s.source.cfg, &stderrTail{}
	cmd := exec.Command(cfg.Command[0], cfg.Command[1:]...)
	cmd.Env, cmd.SysProcAttr = environment(cfg.Env), childAttributes()
	cmd.Stderr, cmd.WaitDelay = stderr, grace/2 // a process that it left behind may hold stderr open
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Wait would close a StdoutPipe, and lose the last reply of a child that then exits.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		stdin.Close()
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
			s.supervise(cmd, stdin, stderr)
		}
	})
	if err := <-started; err != nil {
		return nil, err
	}
	d := newDuplex(s, newLineWriter(s, stdin).write)
	go s.readLines(stdout, d)
	return d, nil
}

// readLines skips the lines that are not JSON-RPC, since servers print banners and logs there.
func (s *session) readLines(stdout io.Reader, d *duplex) {
	lines, line := bufio.NewReaderSize(stdout, 16<<10), &frame{limit: s.source.pool.maxFrameBytes, room: d.room}
	for {
		err := line.readLine(lines)
		d.receive(line)
		line.reset()
		if errors.Is(err, errTooLarge) {
			s.end(errors.New("it wrote a line that does not end"))
			return
		} else if err != nil {
			s.end(errChildEnded)
			return
		}
	}
}

// supervise waits for the child. When the session ends, it closes the child's input, then asks
// its process group to end, then kills it, as the specification suggests.
func (s *session) supervise(cmd *exec.Cmd, stdin io.Closer, stderr *stderrTail) {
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
	_ = cmd.Wait() // the process state says the same
	close(exited)
	stop()
	_ = syscall.Kill(group, syscall.SIGKILL) // whatever it left behind

	// The reader ends the session once it has the last reply, unless a stray process holds stdout open.
	time.AfterFunc(grace, func() { s.end(errChildEnded) })
	<-s.life.Done()
	if cause := context.Cause(s.life); !errors.Is(cause, errClosed) || !s.opened() {
		s.source.logger.Warn("MCP server process ended",
			"status", cmd.ProcessState.String(), "cause", s.source.loggable(cause, nil), "stderr", stderr.redactedBy(s.source))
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
