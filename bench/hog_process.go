package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/rig"
)

// hogsCommand makes this program the hogs' process. They share a core with the calm tenant's callers, whose
// clock would count the time that the hogs take to write and read their megabytes. So they are a process of their
// own, which runs only while that core is otherwise idle.
const hogsCommand = "hogs"

// siegePlan is what the hogs' process is told.
type siegePlan struct {
	Address, HungURL string
	Redis            bool
	Length           time.Duration
	Tenants          int
}

// hogReport is what the hogs' process says at its end.
type hogReport struct {
	Tallies []string
	// TooWeak names the hogs that never reached their limit.
	TooWeak []string
}

// hogProcess presses the gateway from the moment that it is returned.
type hogProcess struct {
	cmd     *exec.Cmd
	input   io.Closer
	replies *json.Decoder
	faults  bytes.Buffer
}

func (s *session) startHogs(hungURL string) (*hogProcess, error) {
	self, selfErr := os.Executable()
	command := rig.WhenIdle(self, hogsCommand)
	p := &hogProcess{cmd: exec.CommandContext(s.ctx, command[0], command[1:]...)}
	p.cmd.Stderr = &p.faults
	input, inputErr := p.cmd.StdinPipe()
	output, outputErr := p.cmd.StdoutPipe()
	if err := errors.Join(selfErr, inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.input, p.replies = input, json.NewDecoder(output)
	plan := siegePlan{Address: s.Address, HungURL: hungURL, Redis: s.Redis, Length: s.siege, Tenants: s.hogTenants}
	var ready bool
	if json.NewEncoder(input).Encode(plan) != nil || p.replies.Decode(&ready) != nil {
		_, err := p.stop()
		return nil, err
	}
	return p, nil
}

func (p *hogProcess) stop() (report hogReport, err error) {
	err = errors.Join(p.input.Close(), p.replies.Decode(&report), p.cmd.Wait())
	if err != nil {
		err = fmt.Errorf("the hogs: %w: %s", err, &p.faults)
	}
	return report, err
}

// runHogs reads a plan, says when it has stored what the hogs read, and runs them until its input ends.
func runHogs(input io.Reader, output io.Writer) (err error) {
	var plan siegePlan
	if err := json.NewDecoder(input).Decode(&plan); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	s := &session{
		bench: &bench{ctx: ctx, siege: plan.Length, hogTenants: plan.Tenants},
		Rig:   &rig.Rig{Setup: rig.Setup{Redis: plan.Redis}, Process: &rig.Process{Address: plan.Address}},
	}
	s.pool, err = load.JSONRPC.DialPool(plan.Address, 1)
	if err != nil {
		return err
	}
	defer s.pool.Close()
	hogs, err := s.prepareHogs(plan.HungURL)
	if err != nil {
		return err
	}
	replies := json.NewEncoder(output)
	if err := replies.Encode(true); err != nil {
		return err
	}
	var running sync.WaitGroup
	for i, h := range hogs {
		running.Go(func() {
			// A hog costs most before it is refused, so together their first seconds would saturate the core.
			time.Sleep(time.Duration(i) * s.siege / 60)
			h.run(ctx, s)
		})
	}
	_, _ = io.Copy(io.Discard, input) // an error ends the siege too
	stop()
	running.Wait()
	return replies.Encode(s.reportOn(hogs))
}

// reportOn keeps the row from passing because the hogs were too weak. Where groups share a tenant, one limit
// hides another.
func (s *session) reportOn(hogs []*hog) (report hogReport) {
	for _, h := range hogs {
		report.Tallies = append(report.Tallies, fmt.Sprintf("%s: %s", h.name, &h.tally))
		if s.hogTenants == hogGroups && h.meets != "" && h.tally.count(h.meets) == 0 {
			report.TooWeak = append(report.TooWeak, fmt.Sprintf("none of the %s ended %q", h.name, h.meets))
		}
	}
	return report
}
