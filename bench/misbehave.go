package main

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/aura-gateway/aura/bench/load"
)

// memoryCap stands for a container's limit. GOMEMLIMIT is set to nine tenths of it.
const memoryCap = 512 << 20

var cappedEnv = []string{"GOMEMLIMIT=" + strconv.Itoa(memoryCap*9/10)}

// underCap adds that the server's memory must never have passed the cap.
func underCap(check func(*session) (string, error)) func(*session) (string, error) {
	return func(s *session) (string, error) {
		seen, err := check(s)
		if err != nil {
			return "", err
		}
		peak, err := s.peakUnderCap()
		return seen + "; " + peak, err
	}
}

func (s *session) peakUnderCap() (string, error) {
	held, err := s.Footprint()
	peak := fmt.Sprintf("peak memory %s of %s", formatBytes(held.Peak), formatBytes(memoryCap))
	if err == nil && held.Peak > memoryCap {
		err = fmt.Errorf("over the cap: %s", peak)
	}
	return peak, err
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

// awaitDropped waits until the server has let go of misbehaving callers, while it serves ordinary ones.
func (s *session) awaitDropped(dropped func() (bool, error)) (time.Duration, error) {
	ordinary := checked(load.Call{Op: load.Send, Prompt: words(1)})
	return s.await("the server to drop the connections", func() (bool, error) {
		if err := s.pool.Once(ordinary); err != nil {
			return false, err
		}
		return dropped()
	})
}

func (s *session) filesAtMost(files int) (bool, error) {
	held, err := s.Footprint()
	return held.Files <= files, err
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
	took, err := s.awaitDropped(func() (bool, error) {
		for _, conn := range conns {
			_, _ = conn.Write([]byte("x")) // fails once the server has hung up
		}
		return s.filesAtMost(files)
	})
	return fmt.Sprintf("%d dropped within %s while others were served", count, took), err
}
