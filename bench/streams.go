package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/mock"
)

// together makes a call on every connection while the model is held. Once each has had its
// first word it runs meanwhile, releases the model and checks every answer.
func together(pool load.Pool, call load.Call, release func(), meanwhile func() error) error {
	var waiting sync.WaitGroup
	waiting.Add(len(pool))
	var calls errgroup.Group
	for _, client := range pool {
		calls.Go(func() error {
			arrive := sync.OnceFunc(waiting.Done)
			defer arrive()
			own := call
			own.OnEvent = func(reply *load.Reply) {
				if len(reply.Response) > 0 {
					arrive()
				}
			}
			_, err := load.Ask(client, own)
			return err
		})
	}
	waiting.Wait()
	err := meanwhile()
	release()
	return errors.Join(err, calls.Wait())
}

// holdStreams opens that many streams on a held model, and gives the resident memory that each adds.
func (s *session) holdStreams(count int, w workload) (float64, error) {
	j, err := w(s)
	if err != nil {
		return 0, err
	}
	// A longer warm-up would leave free heap for the streams to hide in.
	if err := s.pool.Once(j.work); err != nil {
		return 0, err
	}
	before, err := s.Footprint()
	if err != nil {
		return 0, err
	}
	pool, err := s.dial(count)
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	held := before
	err = together(pool, load.Call{Op: load.Stream, Prompt: words(20)}, s.MockModel.Hold(), func() error {
		return s.profiled(func() (err error) {
			held, err = s.Footprint()
			return err
		})
	})
	return (held.Resident - before.Resident) / float64(count), err
}

var memoryPerStream = meter{formatBytes, func(s *session, w workload) (float64, error) { return s.holdStreams(2000, w) }}

// subscribers is one task, followed to its end by that many connections.
func subscribers(count int) workload {
	return func(s *session) (job, error) {
		pool, err := s.dial(count)
		prompt := words(50)
		return job{work: func(_ int, client load.Client) error {
			release := s.MockModel.Hold()
			defer release()
			started, err := client.Do(load.Call{Op: load.Start, Prompt: prompt})
			if err != nil {
				return err
			}
			return together(pool, load.Call{Op: load.Subscribe, Task: started.Task, Prompt: prompt}, release, func() error { return nil })
		}}, err
	}
}

// tokenDelay is the 99th percentile of the time from the model writing a word to the caller
// reading it.
func tokenDelay(s *session, pool load.Pool) (float64, error) {
	const length = 100
	prompt := words(length)
	delays := make([][]time.Duration, len(pool))
	stream := func(i int, client load.Client) error {
		read, seen := 0, 0
		reply, err := client.Do(load.Call{Op: load.Stream, Prompt: prompt, OnEvent: func(reply *load.Reply) {
			now := mock.Clock()
			for word := range bytes.FieldsSeq(reply.Response[read:]) {
				if written, err := strconv.ParseInt(string(word), 10, 64); err == nil {
					delays[i] = append(delays[i], now-time.Duration(written))
					seen++
				}
			}
			read = len(reply.Response)
		}})
		if err == nil && (reply.State != a2a.TaskStateCompleted || seen != length || !bytes.Equal(reply.Response, reply.Final)) {
			err = fmt.Errorf("the task is %q, with %d of %d words and the answer %.60q", reply.State, seen, length, reply.Final)
		}
		return err
	}
	if err := pool.Once(stream); err != nil {
		return 0, err
	}
	clear(delays)
	// Streams that all began and ended at one instant would be a burst, not a steady load.
	err := s.profiled(func() error {
		_, err := pool.AtRate(float64(len(pool))/(length*s.Model.Pace).Seconds(), 2*s.length, stream)
		return err
	})
	if err != nil {
		return 0, err
	}
	return percentile(99, slices.Concat(delays...)), nil
}

// percentile sorts the times, of which there must be some.
func percentile(rank int, times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)*rank/100])
}

// tokenDelayP99 reads straight from the model when the trial is through chat, which the model speaks.
var tokenDelayP99 = meter{formatTime, func(s *session, _ workload) (float64, error) {
	if s.via != load.Chat {
		return tokenDelay(s, s.pool)
	}
	direct, err := load.Chat.DialPool(s.ModelAddress, len(s.pool))
	if err != nil {
		return 0, err
	}
	defer direct.Close()
	return tokenDelay(s, direct)
}}
