package main

import (
	"fmt"
	"time"

	"github.com/aura-gateway/aura/bench/mock"
)

// meter runs a workload and gives one figure for it.
type meter struct {
	format func(float64) string
	read   func(*session, workload) (float64, error)
}

var (
	cpu = perOperation(formatTime, func(s *session) (float64, error) {
		used, err := s.CPU()
		return float64(used), err
	})
	// With one connection, this is how long a caller waits.
	wallTime          = perOperation(formatTime, func(*session) (float64, error) { return float64(mock.Clock()), nil })
	connectionsOpened = meter{formatCount, func(s *session, w workload) (float64, error) {
		growth, _, err := s.measure(w, func(s *session) (float64, error) { return float64(s.Connections()), nil })
		return growth, err
	}}
	// Redis counts the commands inside a script too.
	redisCommands = perOperation(formatCount, redisInfo("total_commands_processed"))
	// With one task at a time, each batch of commands is one read by Redis.
	redisRoundTrips = perOperation(formatCount, redisInfo("total_reads_processed"))
	redisBytes      = perOperation(formatBytes, redisInfo("used_memory"))
	storeBytes      = perOperation(formatBytes, (*session).StoreBytes)
	fileBytes       = perOperation(formatBytes, (*session).FileBytes)
)

// peakMemory is how far one operation on each connection, all at once, raises a fresh server's resident
// memory, for each of them. There is no warm-up, which would leave free heap for them to hide in.
var peakMemory = meter{formatBytes, func(s *session, w workload) (float64, error) {
	before, err := s.Footprint()
	if err != nil {
		return 0, err
	}
	if err := s.once(w); err != nil {
		return 0, err
	}
	after, err := s.Footprint()
	return (after.Peak - before.Resident) / float64(len(s.pool)), err
}}

// billedInput is what the input of one operation costs from an empty cache, in plain input tokens.
var billedInput = meter{formatTokens, func(s *session, w workload) (float64, error) {
	err := s.once(w)
	return s.Claude.Bill().Billed(), err
}}

// once does the operation once on each connection.
func (s *session) once(w workload) error {
	j, err := w(s)
	if err != nil {
		return err
	}
	return s.profiled(func() error { return s.pool.Once(j.work) })
}

type counter func(*session) (float64, error)

func redisInfo(field string) counter {
	return func(s *session) (float64, error) { return s.RedisInfo(field) }
}

func perOperation(format func(float64) string, count counter) meter {
	return meter{format, func(s *session, w workload) (float64, error) {
		growth, operations, err := s.measure(w, count)
		return growth / float64(operations), err
	}}
}

func (m meter) dividedBy(divisor float64) meter {
	return meter{m.format, func(s *session, w workload) (float64, error) {
		figure, err := m.read(s, w)
		return figure / divisor, err
	}}
}

// shortenedBy measures for a fraction of the usual time.
func (m meter) shortenedBy(divisor time.Duration) meter {
	return meter{m.format, func(s *session, w workload) (float64, error) {
		s.length /= divisor
		return m.read(s, w)
	}}
}

// measure warms the server up, then gives a counter's growth over a known number of operations.
func (s *session) measure(w workload, count counter) (growth float64, operations int, err error) {
	j, err := w(s)
	if err != nil {
		return 0, 0, err
	}
	if j.limit == 0 {
		if _, err := s.pool.For(s.length/2, j.work); err != nil {
			return 0, 0, err
		}
	}
	err = s.profiled(func() error {
		before, err := count(s)
		if err != nil {
			return err
		}
		if j.limit == 0 {
			operations, err = s.pool.For(s.length, j.work)
		} else {
			operations, err = j.limit, s.pool.Times(j.limit, j.work)
		}
		if err != nil {
			return err
		}
		after, err := count(s)
		growth = after - before
		return err
	})
	return growth, operations, err
}

func formatCount(n float64) string { return fmt.Sprintf("%.1f", n) }

func formatTokens(n float64) string { return fmt.Sprintf("%.0fk tokens", n/1e3) }

func formatTime(nanoseconds float64) string {
	if nanoseconds < float64(time.Millisecond) {
		return fmt.Sprintf("%.1f µs", nanoseconds/1e3)
	}
	return fmt.Sprintf("%.2f ms", nanoseconds/1e6)
}

func formatBytes(n float64) string {
	if n < 1<<20 {
		return fmt.Sprintf("%.1f KiB", n/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", n/(1<<20))
}
