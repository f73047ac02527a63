package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/bench/load"
)

const deafCount = 400

func deafOverHTTP(s *session) (string, error) {
	var files int
	return s.deafReaders(func(call load.Call) (err error) {
		var conns []net.Conn
		conns, files, err = s.rawConnections(deafCount)
		if err != nil {
			return err
		}
		for _, conn := range conns {
			if _, err := conn.Write(load.JSONRPC.AppendRequest(nil, s.Address, call)); err != nil {
				return err
			}
			if call.Op == load.Get { // so that one that is refused does not stay as an idle connection
				_ = conn.(*net.TCPConn).CloseWrite()
			}
		}
		return nil
	}, func() (bool, error) {
		return s.filesAtMost(files + len(s.pool)) // each ordinary caller may leave a connection to the model
	})
}

func deafOverGRPC(s *session) (string, error) {
	return s.deafReaders(func(call load.Call) error {
		conn, err := load.AskAndIgnore(s.Address, call, deafCount)
		if err == nil {
			s.cleanups = append(s.cleanups, func() { _ = conn.Close() })
		}
		return err
	}, func() (bool, error) {
		// A dropped stream leaves its connection open. Each has several goroutines until then.
		goroutines, err := s.Goroutines()
		return goroutines < deafCount/2, err
	})
}

// deafReaders subscribe to a large answer, and then get it, and read nothing. Those that do not fit in the
// memory budget are refused, and the others hold it until they are dropped.
func (s *session) deafReaders(ask func(load.Call) error, mostAreGone func() (bool, error)) (string, error) {
	prompt := repeated(3<<10, oneWord(1<<10).Text)
	release := s.MockModel.Hold()
	defer release()
	id, err := expect(a2a.TaskStateWorking, s.pool[0], load.Call{Op: load.Start, Prompt: prompt})
	if err != nil {
		return "", err
	}
	subscribe, get := load.Call{Op: load.Subscribe, Task: id, Prompt: prompt}, load.Call{Op: load.Get, Task: id, Prompt: prompt}
	if err := ask(subscribe); err != nil {
		return "", err
	}
	// A reader that does read lets the model go on, and must get all of the answer.
	subscribe.OnEvent = func(*load.Reply) { release() }
	if _, err := load.Ask(s.pool[0], subscribe); err != nil {
		return "", err
	}
	dropped := func() (bool, error) {
		if gone, err := mostAreGone(); !gone || err != nil {
			return false, err
		}
		_, err := load.Ask(s.pool[0], get)
		if refusal, ok := errors.AsType[*load.Refusal](err); ok && refusal.Status == http.StatusTooManyRequests {
			return false, nil
		}
		return true, err
	}
	subscribersTook, err := s.awaitDropped(dropped)
	if err == nil {
		err = ask(get)
	}
	if err != nil {
		return "", err
	}
	getsTook, err := s.awaitDropped(dropped)
	return fmt.Sprintf("%d subscribers to an answer of %s, which completed, were refused or dropped within %s, and then as many gets within %s; "+
		"small sends were served meanwhile, and a get of the answer afterwards",
		deafCount, formatBytes(float64(len(prompt.Text))), subscribersTook, getsTook), err
}
