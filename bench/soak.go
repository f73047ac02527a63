package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aura-gateway/aura/bench/load"
)

// soakTrial makes either store fill early in the soak, so that it has time to level off.
func soakTrial(b *bench) trial {
	t := model(nil)
	t.Args = []string{"--memory-store-bytes", fmt.Sprint(16 << 20)}
	t.Env = []string{fmt.Sprintf("AURA_SESSION_STORE_TASK_TTL_SECS=%.0f", max(1, b.soak.Seconds()/10))}
	return t
}

// gauge is something that must level off.
type gauge struct {
	name   string
	format func(float64) string
	read   counter
	// slack is growth that is only the work in flight when a sample was taken.
	slack   float64
	samples []float64
}

func soakGauges(s *session) []*gauge {
	whole := func(n float64) string { return fmt.Sprintf("%.0f", n) }
	gauges := []*gauge{
		{name: "memory", format: formatBytes, slack: 4 << 20, read: func(s *session) (float64, error) {
			held, err := s.Footprint()
			return held.Resident, err
		}},
		{name: "goroutines", format: whole, slack: 4 * defaultConnections, read: func(s *session) (float64, error) { return s.Goroutines() }},
		{name: "files", format: whole, slack: defaultConnections, read: func(s *session) (float64, error) {
			held, err := s.Footprint()
			return float64(held.Files), err
		}},
	}
	if s.Redis {
		gauges = append(gauges, &gauge{name: "Redis keys", format: whole, read: func(s *session) (float64, error) { return s.RedisKeys() }})
	}
	return gauges
}

// soak compares each gauge's peak in the last third of the run with that in the middle third.
// A steady leak from nothing would make it half as much again.
func soak(s *session) (string, error) {
	const samples, tolerance = 30, 1.15
	work := checked(load.Call{Op: load.Stream, Prompt: words(20)})
	saturated, err := s.pool.For(s.length, work)
	if err != nil {
		return "", err
	}
	rate := float64(saturated) / s.length.Seconds() / 2

	var turns int
	finished := make(chan error, 1)
	go func() {
		var err error
		turns, err = s.pool.AtRate(rate, s.soak, work)
		finished <- err
	}()
	gauges := soakGauges(s)
	ticker := time.NewTicker(s.soak / samples)
	defer ticker.Stop()
	for running := true; running; {
		select {
		case err := <-finished:
			if err != nil {
				return "", err
			}
			running = false
		case <-ticker.C:
		}
		for _, g := range gauges {
			sample, err := g.read(s)
			if err != nil {
				return "", err
			}
			g.samples = append(g.samples, sample)
		}
	}

	if float64(turns) < 0.9*rate*s.soak.Seconds() {
		return "", fmt.Errorf("only %d turns ran, aiming at %.0f a second", turns, rate)
	}
	seen := []string{fmt.Sprintf("%d turns in %s, aiming at %.0f a second", turns, s.soak, rate)}
	var growing []error
	for _, g := range gauges {
		third := len(g.samples) / 3
		if third == 0 {
			return "", errors.New("the soak is too short to sample")
		}
		middle, last := slices.Max(g.samples[third:2*third]), slices.Max(g.samples[2*third:])
		change := fmt.Sprintf("%s %s → %s", g.name, g.format(middle), g.format(last))
		seen = append(seen, change)
		if last > middle*tolerance+g.slack {
			growing = append(growing, errors.New("still growing: "+change))
		}
	}
	return strings.Join(seen, "; "), errors.Join(growing...)
}
