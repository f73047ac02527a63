package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/aura-gateway/aura/bench/load"
)

// memoryCap stands for a container's limit. GOMEMLIMIT is set to nine tenths of it.
const memoryCap = 512 << 20

// underCap adds that the server's memory must never have passed the cap.
func underCap(check func(*session) (string, error)) func(*session) (string, error) {
	return func(s *session) (string, error) {
		seen, err := check(s)
		if err != nil {
			return "", err
		}
		held, err := s.Footprint()
		peak := fmt.Sprintf("peak memory %s of %s", formatBytes(held.Peak), formatBytes(memoryCap))
		if err == nil && held.Peak > memoryCap {
			err = fmt.Errorf("over the cap: %s", peak)
		}
		return seen + "; " + peak, err
	}
}

// rawConnections opens connections, and says how many files the server had open without them.
func (s *session) rawConnections(count int) (conns []net.Conn, files int, err error) {
	// A call on each of the pool's connections shows that the server has accepted it.
	if err := s.pool.Once(func(_ int, client load.Client) error {
		_, err := client.Do(load.Call{Op: load.List})
		return err
	}); err != nil {
		return nil, 0, err
	}
	held, err := s.Footprint()
	if err != nil {
		return nil, 0, err
	}
	for range count {
		conn, err := net.Dial("tcp", s.Address)
		if err != nil {
			return nil, 0, err
		}
		s.cleanups = append(s.cleanups, func() { _ = conn.Close() })
		conns = append(conns, conn)
	}
	return conns, held.Files, nil
}

// awaitDropped waits until the server has no more files open than it had, while it serves
// ordinary callers and while meanwhile keeps running.
func (s *session) awaitDropped(files int, meanwhile func()) (time.Duration, error) {
	ordinary := checked(load.Call{Op: load.Send, Prompt: words(1)})
	return s.await("the server to drop the connections", func() (bool, error) {
		meanwhile()
		if err := s.pool.Once(ordinary); err != nil {
			return false, err
		}
		held, err := s.Footprint()
		return held.Files <= files, err
	})
}

// slowSenders announce large bodies, and trickle: half of them in the headers, half in the body.
func slowSenders(s *session) (string, error) {
	const count = 1000
	conns, files, err := s.rawConnections(count)
	if err != nil {
		return "", err
	}
	head := fmt.Sprintf("POST /a2a/v1/rpc HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n", s.Address, bodyLimit)
	for i, conn := range conns {
		if _, err := conn.Write([]byte(head + []string{"X-Padding: ", "\r\n{\"padding\":\""}[i%2])); err != nil {
			return "", err
		}
	}
	took, err := s.awaitDropped(files, func() {
		for _, conn := range conns {
			_, _ = conn.Write([]byte("x")) // fails once the server has hung up
		}
	})
	return fmt.Sprintf("%d dropped within %s while others were served", count, took), err
}

// deafReaders ask for streams that are larger than the sockets' buffers, and never read them.
func deafReaders(s *session) (string, error) {
	const count = 8
	conns, files, err := s.rawConnections(count)
	if err != nil {
		return "", err
	}
	prompt := repeated(3<<10, oneWord(1<<10).Text)
	for _, conn := range conns {
		if _, err := conn.Write(load.JSONRPC.AppendRequest(nil, s.Address, load.Call{Op: load.Stream, Prompt: prompt})); err != nil {
			return "", err
		}
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: load.Patience}
	if _, err := s.await("the unread tasks to complete", func() (bool, error) {
		// Tasks this large do not fit one page, so the list is only asked to count them.
		response, err := client.Get("http://" + s.Address + "/a2a/v1/tasks?status=TASK_STATE_COMPLETED&pageSize=1&historyLength=0")
		if err != nil {
			return false, err
		}
		defer response.Body.Close()
		var page struct{ TotalSize int }
		err = json.NewDecoder(response.Body).Decode(&page)
		return page.TotalSize == count, err
	}); err != nil {
		return "", err
	}
	took, err := s.awaitDropped(files, func() {})
	return fmt.Sprintf("%d tasks of %s completed unread; their readers were dropped within %s while others were served", count, formatBytes(float64(len(prompt.Text))), took), err
}
