package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/rig"
)

// tenantAlone fills each limit on two fresh servers: as the only tenant, and as one of several that are
// otherwise idle.
func tenantAlone(s *session) (string, error) {
	// The rule leaves a tenth free, and a store keeps some more for running turns to finish in.
	const nearlyAll = 0.8
	key := rig.TenantKey(0)
	slow := order(load.Start, key, "hold %s", load.Patience)
	var (
		seen  []string
		short error
	)
	for _, limit := range []struct {
		name    string
		call    load.Call
		refusal outcome
	}{
		{"small turns", slow, noTurn},
		{"turns of 256 KiB", attach(bulk, slow), noMemory},
		{"waiting approvals of 256 KiB", attach(bulk, toolOrder(key, rig.GuardedTool)), noStoreSpace},
	} {
		var taken [2]int
		for i, tenants := range []int{1, s.Tenants} {
			fresh := trial{Setup: s.Setup}
			fresh.Tenants = tenants
			if err := s.try(fresh, "", func(s *session) (err error) {
				taken[i], err = s.fill(limit.call, limit.refusal)
				return err
			}); err != nil {
				return "", fmt.Errorf("%s: %w", limit.name, err)
			}
		}
		part := float64(taken[1]) / float64(taken[0])
		line := fmt.Sprintf("%d %s, of the %d that an only tenant gets (%.0f%%)", taken[1], limit.name, taken[0], 100*part)
		seen = append(seen, line)
		if part < nearlyAll {
			short = errors.Join(short, errors.New("only "+line))
		}
	}
	return strings.Join(seen, "; "), short
}

// fill counts the calls that are served before the first refusal, which must be of that kind.
func (s *session) fill(call load.Call, refusal outcome) (count int, err error) {
	for ; ; count++ {
		result := s.press(s.ctx, call, reading{})
		if _, err := s.peakUnderCap(); err != nil {
			return 0, err
		}
		switch {
		case result == refusal && count > 0:
			return count, nil
		case result != served:
			return 0, fmt.Errorf("call %d ended %q, not %q", count+1, result, refusal)
		}
	}
}
