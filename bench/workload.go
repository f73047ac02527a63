package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/rig"
)

// workload fills a fresh server with what its operation needs, and returns the operation.
type workload func(*session) (job, error)

type job struct {
	work load.Work
	// limit is set when the operation can be done only that many times. Preparing was its warm-up.
	limit int
}

// repeated cycles through a vocabulary for that many words.
func repeated(count int, vocabulary ...string) load.Prompt {
	text := make([]string, count)
	for i := range text {
		text[i] = vocabulary[i%len(vocabulary)]
	}
	return load.NewPrompt(strings.Join(text, " "))
}

func words(count int) load.Prompt {
	return repeated(count, "hello", "the", "cluster", "is", "healthy", "and", "every", "pod", "has", "restarted", "once")
}

// oneWord is a prompt of that many bytes which makes a single delta.
func oneWord(size int) load.Prompt { return load.NewPrompt(strings.Repeat("x", size)) }

func send(prompt load.Prompt) workload   { return asking(load.Send, prompt) }
func stream(prompt load.Prompt) workload { return asking(load.Stream, prompt) }

// asking opens a new conversation each time, going round the agents and the tenants.
func asking(op load.Op, prompt load.Prompt) workload {
	return func(s *session) (job, error) {
		var calls atomic.Int64
		return job{work: func(_ int, client load.Client) error {
			call, n := load.Call{Op: op, Prompt: prompt}, int(calls.Add(1))
			if s.Agents > 0 {
				call.Agent = rig.AgentName(n % s.Agents)
			}
			if s.Tenants > 0 {
				call.Key = rig.TenantKey(n % s.Tenants)
			}
			_, err := load.Ask(client, call)
			return err
		}}, nil
	}
}

// checked repeats one call.
func checked(call load.Call) load.Work {
	return func(_ int, client load.Client) error {
		_, err := load.Ask(client, call)
		return err
	}
}

// sends gives the calls that make the tasks for a workload to read.
type sends func(*session) load.Call

func always(prompt load.Prompt) sends {
	return func(*session) load.Call { return load.Call{Op: load.Send, Prompt: prompt} }
}

func get(prompt load.Prompt) workload { return getSent(always(prompt)) }
func list(tasks int) workload         { return listSent(tasks, always(words(1))) }

// getSent reads finished tasks, one for each connection.
func getSent(next sends) workload {
	return func(s *session) (job, error) {
		reads := make([]load.Work, len(s.pool))
		err := s.pool.Once(func(i int, client load.Client) error {
			call := next(s)
			reply, err := load.Ask(client, call)
			if err == nil {
				call.Op, call.Task = load.Get, reply.Task
				reads[i] = checked(call)
			}
			return err
		})
		return job{work: func(i int, client load.Client) error { return reads[i](i, client) }}, err
	}
}

// listSent reads the first page of that many finished tasks.
func listSent(tasks int, next sends) workload {
	return func(s *session) (job, error) {
		err := s.pool.Times(tasks, func(i int, client load.Client) error { return checked(next(s))(i, client) })
		return job{work: func(_ int, client load.Client) error {
			page, err := client.Do(load.Call{Op: load.List})
			if err == nil && (page.Completed != load.PageSize || page.Total != tasks) {
				err = fmt.Errorf("the page has %d completed tasks of %d, not %d of %d", page.Completed, page.Total, load.PageSize, tasks)
			}
			return err
		}}, err
	}
}

// nthTurn is a send to a conversation of that length. To have enough of them to time, it takes
// the tenth of the turns that lie round the nth, in many conversations.
func nthTurn(n int) workload {
	return func(s *session) (job, error) {
		const turnsInAll = 16_000
		conversations, window := turnsInAll/n, max(1, n/10)
		prompt := words(10)
		var turns atomic.Int64
		turn := func(_ int, client load.Client) error {
			conversation := "conversation-" + strconv.Itoa(int(turns.Add(1))%conversations)
			_, err := load.Ask(client, load.Call{Op: load.Send, Prompt: prompt, Context: conversation})
			return err
		}
		earlier := n - 1 - window/2
		if err := s.pool.Times(earlier*conversations, turn); err != nil {
			return job{}, err
		}
		// The latest request may be from a conversation that is a few turns behind.
		if sent := s.MockModel.Messages(); sent < earlier*3/2 {
			return job{}, fmt.Errorf("the model got only %d messages at turn %d", sent, earlier)
		}
		return job{work: turn, limit: window * conversations}, nil
	}
}

func expect(state a2a.TaskState, client load.Client, call load.Call) (task string, err error) {
	reply, err := client.Do(call)
	if err != nil {
		return "", err
	}
	if reply.State != state {
		return "", fmt.Errorf("the task is %q, not %q", reply.State, state)
	}
	return reply.Task, nil
}

// startAndCancel needs an agent that stalls. With subscribe set, a second connection follows the
// task from before the cancel to its end.
func startAndCancel(subscribe bool) workload {
	return func(s *session) (job, error) {
		followers, err := s.dial(len(s.pool))
		prompt := words(2)
		return job{work: func(i int, client load.Client) error {
			task, err := expect(a2a.TaskStateWorking, client, load.Call{Op: load.Start, Prompt: prompt})
			if err != nil {
				return err
			}
			var cancelErr error
			cancel := func() { _, cancelErr = expect(a2a.TaskStateCanceled, client, load.Call{Op: load.Cancel, Task: task}) }
			if !subscribe {
				cancel()
				return cancelErr
			}
			_, err = expect(a2a.TaskStateCanceled, followers[i], load.Call{Op: load.Subscribe, Task: task, OnEvent: func(reply *load.Reply) {
				if reply.Events == 1 {
					cancel()
				}
			}})
			return errors.Join(cancelErr, err)
		}}, err
	}
}
