package main

import (
	"fmt"
	"net"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/bench/load"
)

const deafTasks, deafReadersEach = 4, 100

func deafOverHTTP(s *session) (string, error) {
	conns, files, err := s.rawConnections(2 * deafTasks * deafReadersEach)
	if err != nil {
		return "", err
	}
	return s.deafReaders(func(call load.Call) error {
		for _, conn := range conns[:deafReadersEach] {
			if _, err := conn.Write(load.JSONRPC.AppendRequest(nil, s.Address, call)); err != nil {
				return err
			}
			if call.Op == load.Get { // so that one that is refused does not stay as an idle connection
				_ = conn.(*net.TCPConn).CloseWrite()
			}
		}
		conns = conns[deafReadersEach:]
		return nil
	}, func() (bool, error) {
		return s.filesAtMost(files + len(s.pool)) // each ordinary caller may leave a connection to the model
	})
}

func deafOverGRPC(s *session) (string, error) {
	return s.deafReaders(func(call load.Call) error {
		conn, err := load.AskAndIgnore(s.Address, call, deafReadersEach)
		if err == nil {
			s.cleanups = append(s.cleanups, func() { _ = conn.Close() })
		}
		return err
	}, func() (bool, error) {
		// A dropped stream leaves its connection open. Each has several goroutines until then.
		goroutines, err := s.Goroutines()
		return goroutines < deafTasks*deafReadersEach/2, err
	})
}

// deafReaders subscribe to large answers and get them, and read nothing.
func (s *session) deafReaders(ask func(load.Call) error, dropped func() (bool, error)) (string, error) {
	prompt := repeated(3<<10, oneWord(1<<10).Text)
	var ids []string
	for range deafTasks {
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
	took, err := s.awaitDropped(dropped)
	return fmt.Sprintf("%d subscribers and as many gets of %d answers of %s, which completed; they were dropped within %s while others were served",
		deafTasks*deafReadersEach, deafTasks, formatBytes(float64(len(prompt.Text))), took), err
}
