package main

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/mock"
	"github.com/aura-gateway/aura/bench/rig"
)

// A tenant that is refused at one limit no longer reaches the others, so the hogs are dealt to tenants by what
// they fill.
const (
	fillsStore = iota
	fillsMemory
	fillsTurns
	onlyReads
	hogGroups
)

const (
	shortestHold = 10 * time.Second
	// sessionWaits is how long a turn may wait for an MCP session: once to list its tools, and once to call one.
	sessionWaits = 20 * time.Second
	// bulk is the size of the attachments that fill the store or the memory budget.
	bulk = 256 << 10
	// The sizes of what the hogs read again and again.
	largeTask, largeAnswer, longHistory = 4_000_000, 2_000_000, 250_000
	largeAnswers, longHistories         = 4, 60
)

// hog is one way for a tenant to take all that it can.
type hog struct {
	name string
	// rate is its calls a second, and callers is how many of them can be open at once.
	rate    float64
	callers int
	call    func(caller int) load.Call
	reads   reading
	// meets is the refusal that shows that it has reached its limit, if it has one.
	meets outcome
	tally tally
}

// run skips a call that is due while every caller is busy.
func (h *hog) run(ctx context.Context, s *session) {
	due := time.NewTicker(time.Duration(float64(time.Second) / h.rate))
	defer due.Stop()
	var callers sync.WaitGroup
	for caller := range h.callers {
		callers.Go(func() {
			for ctx.Err() == nil {
				select {
				case <-due.C:
					if result := s.press(ctx, h.call(caller), h.reads); ctx.Err() == nil {
						h.tally.add(result)
					}
				case <-ctx.Done():
				}
			}
		})
	}
	callers.Wait()
}

// order is a call that gives the obedient model an order.
func order(op load.Op, key, format string, args ...any) load.Call {
	return load.Call{Op: op, Key: key, Agent: rig.AgentName(0), Prompt: load.NewPrompt(fmt.Sprintf(format, args...))}
}

// toolOrder makes the model call a tool, whose result is the answer.
func toolOrder(key, tool string) load.Call {
	call := order(load.Send, key, "call %s done", tool)
	call.Agent, call.Answer = rig.ToolAgent, "done"
	return call
}

// noise is text that no store can compress away.
var noise = sync.OnceValue(func() string {
	random := make([]byte, largeTask/2)
	_, _ = rand.Read(random) // it never fails
	return hex.EncodeToString(random)
})

func attach(size int, call load.Call) load.Call {
	call.Attachment = noise()[:size]
	return call
}

func inConversation(kind string, number int, call load.Call) load.Call {
	call.Context = kind + "-" + strconv.Itoa(number)
	return call
}

func same(call load.Call) func(int) load.Call { return func(int) load.Call { return call } }

// keep sends each call to a conversation in which an approval waits, so that the store cannot drop it.
func (s *session) keep(count int, call func(int) load.Call) error {
	for i := range count {
		kept := call(i)
		waiting := toolOrder(kept.Key, rig.GuardedTool)
		waiting.Context = kept.Context
		if _, err := expect(a2a.TaskStateInputRequired, s.pool[0], waiting); err != nil {
			return err
		}
		if _, err := expect(a2a.TaskStateCompleted, s.pool[0], kept); err != nil {
			return err
		}
	}
	return nil
}

// hungReceiver takes webhooks and never answers.
type hungReceiver struct{ requests atomic.Int64 }

func (h *hungReceiver) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	h.requests.Add(1)
	_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a caller that gives up
	<-r.Context().Done()
}

// prepareHogs stores what the hogs will read, and returns them. Their rates pass each limit, and are low enough
// to leave both cores idle for part of the time.
func (s *session) prepareHogs(hungURL string) ([]*hog, error) {
	key := func(group int) string { return rig.TenantKey(1 + group%s.hogTenants) }
	hold := min(max(s.siege/5, shortestHold), time.Minute)
	slow := func(op load.Op, group int) load.Call { return order(op, key(group), "hold %s", hold) }
	// perHold is the rate at which that many turns would be running if none were refused.
	perHold := func(turns float64) float64 { return turns / hold.Seconds() }

	guarded := toolOrder(key(fillsStore), rig.GuardedTool)
	large, err := expect(a2a.TaskStateInputRequired, s.pool[0], attach(largeTask, toolOrder(key(onlyReads), rig.GuardedTool)))
	if err != nil {
		return nil, err
	}
	hooked, err := expect(a2a.TaskStateInputRequired, s.pool[0], guarded)
	if err != nil {
		return nil, err
	}
	retry := func(caller int) load.Call {
		call := inConversation("answer", caller%largeAnswers, order(load.Send, key(fillsTurns), "write %d", largeAnswer))
		call.Message = "again"
		return call
	}
	if err := s.keep(largeAnswers, retry); err != nil {
		return nil, err
	}
	if err := s.keep(longHistories, func(i int) load.Call {
		return inConversation("history", i, order(load.Send, key(fillsMemory), "note %s", noise()[:longHistory]))
	}); err != nil {
		return nil, err
	}

	// The store is full by about half time, so the other hogs are seen both with and without room in it.
	// Each refusal moves on to the next size, so that the smaller ones fill what is left.
	approvals := &hog{name: "waiting approvals", meets: noStoreSpace, rate: s.storeBytes() / bulk / (s.siege / 2).Seconds(), callers: 8}
	approvals.call = func(int) load.Call {
		return attach([]int{bulk, bulk / 16, 1}[approvals.tally.count(noStoreSpace)%3], guarded)
	}
	unheard := order(load.Send, key(fillsStore), "say hello")
	unheard.Webhook = hungURL
	chatty := toolOrder(key(fillsMemory), rig.FreeTool)
	chatty.Agent = rig.ChattyAgent
	// They start in this order, so that each reaches its own limit before the store and the turns run out.
	return []*hog{
		{name: "slow tool calls of 300 users", meets: noSession, rate: 120, callers: 300, reads: reading{pause: 2 * time.Second}, call: func(caller int) load.Call {
			call := order(load.Send, key(fillsTurns), "call %s %s", mock.SlowTool, hold+sessionWaits)
			call.Agent, call.User = rig.ToolAgent, "user-"+strconv.Itoa(caller)
			return call
		}},
		{name: "large slow turns", meets: noMemory, rate: perHold(80), callers: 8, call: same(attach(4*bulk, slow(load.Start, fillsMemory)))},
		{name: "queued turns", meets: queueFull, rate: 40, callers: 4, call: same(inConversation("queue", 0, slow(load.Start, fillsTurns)))},
		{name: "gets of 4 MB", meets: noMemory, rate: 10, callers: 200, reads: reading{pause: 2 * time.Second},
			call: same(load.Call{Op: load.Get, Key: key(onlyReads), Task: large})},
		{name: "webhook updates", rate: 50, callers: 4,
			call: same(load.Call{Op: load.SetWebhook, Key: key(fillsStore), Task: hooked, Webhook: hungURL})},
		{name: "sends with a hung webhook", rate: 10, callers: 4, call: same(unheard)},
		{name: "long histories", rate: perHold(2 * longHistories), callers: longHistories,
			call: func(caller int) load.Call { return inConversation("history", caller, slow(load.Send, fillsMemory)) }},
		{name: "chatty stdio calls", rate: 1, callers: 1, call: same(chatty)},
		{name: "unread retries", rate: 4, callers: 300, reads: reading{pause: hold, never: true}, call: retry},
		approvals,
		{name: "small slow turns", meets: noTurn, rate: perHold(2500), callers: 32, call: same(slow(load.Start, fillsTurns))},
		{name: "wrong keys", meets: noLogin, rate: 50, callers: 4, call: same(load.Call{Op: load.List, Key: "not-the-key-of-any-tenant"})},
	}, nil
}
