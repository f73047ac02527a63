package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/aura-gateway/aura/bench/load"
)

// outcome is how a hog's call ended.
type outcome string

const (
	served       outcome = "served"
	noMemory     outcome = "429 for memory"
	noStoreSpace outcome = "429 for the store"
	noTurn       outcome = "429 for turns"
	queueFull    outcome = "429 for the queue"
	noLogin      outcome = "429 for logins"
	noSession    outcome = "without an MCP session"
	toolFailed   outcome = "with a failed tool call"
	turnFailed   outcome = "failed"
	hungUp       outcome = "hung up on"
)

// signs tell the outcomes apart, since every limit has the same status and reason. The first that fits counts.
var signs = []struct {
	status int
	words  string
	outcome
}{
	{http.StatusTooManyRequests, "memory", noMemory},
	{http.StatusTooManyRequests, "store", noStoreSpace},
	{http.StatusTooManyRequests, "at capacity", noTurn},
	{http.StatusTooManyRequests, "queued", queueFull},
	{http.StatusTooManyRequests, "logins", noLogin},
	{http.StatusOK, "MCP sessions", noSession},
	{http.StatusOK, `"isError":true`, toolFailed},
	{http.StatusOK, "TASK_STATE_FAILED", turnFailed},
	{http.StatusOK, `"result"`, served},
}

func outcomeOf(status int, body []byte) outcome {
	for _, sign := range signs {
		if status == sign.status && bytes.Contains(body, []byte(sign.words)) {
			return sign.outcome
		}
	}
	if status == http.StatusOK {
		return outcome(fmt.Sprintf("with %.120s", body))
	}
	return outcome(fmt.Sprintf("with HTTP %d", status))
}

// reading is what a caller does once it has the start of a reply that is no refusal. The zero value reads the rest at once.
type reading struct {
	pause time.Duration
	// never hangs up after the pause.
	never bool
}

// press makes a call on a connection of its own. It decodes nothing, which would delay the calm tenant's
// callers in this process.
func (s *session) press(ctx context.Context, call load.Call, reads reading) outcome {
	var dialer net.Dialer
	if reads.pause > 0 {
		dialer.Control = narrowWindow
	}
	conn, err := dialer.DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return hungUp
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.(*net.TCPConn).SetLinger(0)                                // or closed connections would use up the ports
	_, _ = conn.Write(load.JSONRPC.AppendRequest(nil, s.Address, call)) // a refusal may come before the body is read
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return hungUp
	}
	defer response.Body.Close() // which reads the rest
	start, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	result := outcomeOf(response.StatusCode, start)
	if response.StatusCode == http.StatusOK {
		select {
		case <-time.After(reads.pause):
		case <-ctx.Done():
		}
	}
	if reads.never {
		_ = conn.Close()
	} else if reads.pause > 0 {
		_ = conn.(*net.TCPConn).SetReadBuffer(1 << 20) // it only makes the rest cheaper to read
	}
	return result
}

// narrowWindow keeps the kernel from buffering megabytes of a reply, which the server would then not have to hold.
func narrowWindow(_, _ string, socket syscall.RawConn) (err error) {
	controlErr := socket.Control(func(fd uintptr) {
		err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 8<<10)
	})
	return errors.Join(controlErr, err)
}

// tally counts outcomes. It is safe for concurrent use.
type tally struct {
	mu     sync.Mutex
	counts map[outcome]int
}

func (t *tally) add(o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[outcome]int{}
	}
	t.counts[o]++
}

func (t *tally) count(o outcome) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[o]
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var parts []string
	for _, o := range slices.Backward(slices.Sorted(maps.Keys(t.counts))) {
		parts = append(parts, fmt.Sprintf("%d %s", t.counts[o], o))
	}
	return strings.Join(parts, ", ")
}
