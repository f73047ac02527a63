package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/rig"
)

const (
	// calmRate is in operations a second. All that they store must fit in what the hogs leave.
	calmRate = 18
	// longAnswer is large enough to count against the memory budget.
	longAnswer      = 40_000
	webhookPatience = 30 * time.Second
)

// calmTenant does a little of everything, and checks every answer.
type calmTenant struct {
	key, receiverURL string
	numbers          atomic.Int64
	// deliveries has a channel to close for each path at which a completed task is awaited.
	deliveries sync.Map
	long       load.Call

	mu sync.Mutex
	// finished has each call that made a task, with that task's id.
	finished []load.Call
}

// newCalmTenant leaves a full page of tasks, and one with a long answer.
func newCalmTenant(s *session) (c *calmTenant, err error) {
	c = &calmTenant{key: rig.TenantKey(0)}
	c.receiverURL, err = s.ServeAt("", c)
	if err != nil {
		return nil, err
	}
	c.long = order(load.Send, c.key, "write %d", longAnswer)
	c.long.Answer = strings.Repeat("w", longAnswer)
	if err := c.finish(s.pool[0], c.long); err != nil {
		return nil, err
	}
	c.long = c.finished[0]
	return c, s.pool.Times(load.PageSize, func(_ int, client load.Client) error { return c.finish(client, c.say(load.Send)) })
}

// run gives the time of each operation that succeeded, and an error if any did not.
func (c *calmTenant) run(pool load.Pool, length time.Duration) (times []time.Duration, err error) {
	operations := []struct {
		name string
		do   func(load.Client) error
	}{
		{"send", func(client load.Client) error { return c.finish(client, c.say(load.Send)) }},
		{"stream", func(client load.Client) error { return c.finish(client, c.say(load.Stream)) }},
		{"get", func(client load.Client) error { return getAgain(client, c.anyFinished()) }},
		{"long get", func(client load.Client) error { return getAgain(client, c.long) }},
		{"list", c.list},
		{"retry", c.retry},
		{"approval", c.approve},
		{"tool call", func(client load.Client) error { return c.finish(client, toolOrder(c.key, rig.FreeTool)) }},
		{"webhook", c.awaitWebhook},
	}
	var (
		next     atomic.Int64
		mu       sync.Mutex
		failures tally
		first    error
	)
	count, err := pool.AtRate(calmRate, length, func(_ int, client load.Client) error {
		// Evenly spaced, an operation would meet what the gateway and the hogs do each second always or never.
		time.Sleep(rand.N(time.Second / calmRate))
		operation, start := operations[int(next.Add(1))%len(operations)], time.Now()
		err := operation.do(client)
		took := time.Since(start)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			times = append(times, took)
			return nil
		}
		failures.add(outcome(operation.name))
		if first == nil {
			first = fmt.Errorf("%s: %w", operation.name, err)
		}
		return nil
	})
	if first != nil {
		err = fmt.Errorf("of the calm tenant's %d operations, these failed: %s; first %w", count, &failures, first)
	}
	return times, err
}

func (c *calmTenant) say(op load.Op) load.Call {
	answer := words(20).Text
	call := order(op, c.key, "say %s", answer)
	call.Answer = answer
	return call
}

// named makes a call safe to retry.
func (c *calmTenant) named(call load.Call) load.Call {
	call.Message = "first"
	return inConversation("calm", int(c.numbers.Add(1)), call)
}

func (c *calmTenant) finish(client load.Client, call load.Call) error {
	call = c.named(call)
	reply, err := load.Ask(client, call)
	if err == nil {
		c.remember(call, reply.Task)
	}
	return err
}

func (c *calmTenant) remember(call load.Call, task string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call.Task, call.Webhook = task, ""
	c.finished = append(c.finished, call)
}

func (c *calmTenant) anyFinished() load.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.finished[rand.N(len(c.finished))]
}

func getAgain(client load.Client, finished load.Call) error {
	finished.Op = load.Get
	_, err := load.Ask(client, finished)
	return err
}

func (c *calmTenant) list(client load.Client) error {
	page, err := client.Do(load.Call{Op: load.List, Key: c.key})
	if err == nil && (page.Total < load.PageSize || page.Completed == 0) {
		err = fmt.Errorf("the page has %d completed tasks of %d", page.Completed, page.Total)
	}
	return err
}

func (c *calmTenant) retry(client load.Client) error {
	finished := c.anyFinished()
	call := finished
	call.Op, call.Task = load.Send, ""
	reply, err := load.Ask(client, call)
	if err == nil && reply.Task != finished.Task {
		err = fmt.Errorf("the task is %s, not %s", reply.Task, finished.Task)
	}
	return err
}

func (c *calmTenant) approve(client load.Client) error {
	call := c.named(toolOrder(c.key, rig.GuardedTool))
	task, err := expect(a2a.TaskStateInputRequired, client, call)
	if err != nil {
		return err
	}
	approval := call
	approval.Task, approval.Message, approval.Prompt = task, "second", load.NewPrompt("approve")
	if _, err := load.Ask(client, approval); err != nil {
		return err
	}
	c.remember(call, task)
	return nil
}

func (c *calmTenant) awaitWebhook(client load.Client) error {
	path, delivered := "/"+strconv.FormatInt(c.numbers.Add(1), 10), make(chan struct{})
	c.deliveries.Store(path, delivered)
	call := c.say(load.Send)
	call.Webhook = c.receiverURL + path
	if err := c.finish(client, call); err != nil {
		return err
	}
	select {
	case <-delivered:
		return nil
	case <-time.After(webhookPatience):
		return errors.New("the completed task was not delivered in " + webhookPatience.String())
	}
}

// ServeHTTP receives the tenant's webhooks.
func (c *calmTenant) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	event, _ := io.ReadAll(r.Body) // one that was cut short is sent again
	if !bytes.Contains(event, []byte(a2a.TaskStateCompleted)) {
		return
	}
	if delivered, awaited := c.deliveries.LoadAndDelete(r.URL.Path); awaited {
		close(delivered.(chan struct{}))
	}
}

// checkKept gets every task that the tenant has made.
func (c *calmTenant) checkKept(client load.Client) error {
	for i, call := range c.finished {
		if err := getAgain(client, call); err != nil {
			return fmt.Errorf("the calm tenant's task %d of %d: %w", i+1, len(c.finished), err)
		}
	}
	return nil
}
