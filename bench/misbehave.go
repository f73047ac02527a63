package main

import (
	"fmt"
	"net"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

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
// deafReaders subscribe to large answers and get them, and read nothing.
func deafReaders(s *session) (string, error) {
	const tasks, readersEach = 4, 100
	conns, files, err := s.rawConnections(2 * tasks * readersEach)
	if err != nil {
		return "", err
	}
	prompt := repeated(3<<10, oneWord(1<<10).Text)
	ask := func(call load.Call) error {
		for _, conn := range conns[:readersEach] {
			if _, err := conn.Write(load.JSONRPC.AppendRequest(nil, s.Address, call)); err != nil {
				return err
			}
			if call.Op == load.Get { // so that one that is refused does not stay as an idle connection
				_ = conn.(*net.TCPConn).CloseWrite()
			}
		}
		conns = conns[readersEach:]
		return nil
	}
	var ids []string
	for range tasks {
		release := s.MockModel.Hold()
		id, err := expect(a2a.TaskStateWorking, s.pool[0], load.Call{Op: load.Start, Prompt: prompt})
		if err == nil {
			err = ask(load.Call{Op: load.Subscribe, Task: id})
		}
		if err == nil {
			// A reader that does read lets the model go on, and must get all of the answer.
			_, err = load.Ask(s.pool[0], load.Call{Op: load.Subscribe, Task: id, Prompt: prompt, OnEvent: func(*load.Reply) { release() }})
		}
		if release(); err != nil {
			return "", err
		}
		ids = append(ids, id)
	}
	for _, id := range ids {
		if err := ask(load.Call{Op: load.Get, Task: id}); err != nil {
			return "", err
		}
	}
	// Each ordinary caller may leave a connection to the model.
	took, err := s.awaitDropped(files+len(s.pool), func() {})
	return fmt.Sprintf("%d subscribers and as many gets of %d answers of %s, which completed; they were dropped within %s while others were served",
		tasks*readersEach, tasks, formatBytes(float64(len(prompt.Text))), took), err
}
