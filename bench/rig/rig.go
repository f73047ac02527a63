package rig

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/bench/mock"
)

// Rig is a fresh server with all that it depends on.
type Rig struct {
	Setup
	// Process is the server being measured.
	*Process
	// MockModel and its host:port are set when the agent is Model.
	MockModel    *mock.Model
	ModelAddress string

	machine  *Machine
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	dir      string
	redis    *redis.Client
	accepted atomic.Int64

	modelURL, toolsURL, peerURL, metricsAddress string
}

// Start starts the servers. They end with ctx, or at Close.
func (m *Machine) Start(ctx context.Context, setup Setup) (*Rig, error) {
	dir, err := os.MkdirTemp("", "aura-bench-")
	if err != nil {
		return nil, err
	}
	r := &Rig{Setup: setup, machine: m, dir: dir}
	r.ctx, r.stop = context.WithCancel(ctx)
	if err := r.start(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the servers and removes their files.
func (r *Rig) Close() {
	r.stop()
	r.running.Wait()
	if r.redis != nil {
		_ = r.redis.Close()
	}
	_ = os.RemoveAll(r.dir)
}

func (r *Rig) start() (err error) {
	if r.Redis {
		if err := r.startRedis(); err != nil {
			return err
		}
	}
	if r.Tools > 0 {
		address, err := r.serve(mock.Tools(r.Tools))
		if err != nil {
			return err
		}
		r.toolsURL = "http://" + address + "/mcp"
	}
	switch r.Agent {
	case Model:
		r.MockModel = &mock.Model{Behaviour: r.Model}
		if r.ModelAddress, err = r.serve(r.MockModel); err != nil {
			return err
		}
		r.modelURL = "http://" + r.ModelAddress + "/v1"
	case Relay, StreamingRelay:
		peer, err := r.startBaseline(r.machine.loadCore)
		if err != nil {
			return err
		}
		r.peerURL = "http://" + peer.Address + "/"
	}
	if r.Server == Gateway {
		r.Process, err = r.startGateway()
	} else {
		r.Process, err = r.startBaseline(r.machine.serverCore, r.baselineArgs()...)
	}
	return err
}

func (r *Rig) startRedis() error {
	address, port, err := freeAddress()
	if err != nil {
		return err
	}
	if _, err := r.launch(r.machine.loadCore, address, nil, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""); err != nil {
		return err
	}
	r.redis = redis.NewClient(&redis.Options{Addr: address})
	return nil
}

func (r *Rig) serve(handler http.Handler) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			r.accepted.Add(1)
		}
	}}
	context.AfterFunc(r.ctx, func() { _ = server.Close() })
	r.running.Go(func() { _ = server.Serve(listener) })
	return listener.Addr().String(), nil
}
