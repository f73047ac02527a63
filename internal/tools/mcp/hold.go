package mcp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// maxTasksNoted bounds a session's record of tasks that are not running, in which those that ended elsewhere stay.
const maxTasksNoted = 1024

type turnKey struct {
	session sessionKey
	request *task.Request
}

// runningTurn is one turn's use of one server. The pool's lock guards it.
type runningTurn struct {
	// sessions are those in which the turn has made calls.
	sessions []*session
	// first is by the Session of the calls: empty at the task's start, and tools.NoSession after a loss.
	first map[string]*firstCalls
}

// hold keeps the key's session from idling out until the turn's context ends. The caller has acquired the session.
func (p *Pool) hold(ctx context.Context, key sessionKey, request *task.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	id, turn := turnKey{key, request}, &runningTurn{}
	p.turns[id] = turn
	p.holds[key]++
	context.AfterFunc(ctx, func() { p.letGo(id, turn, errors.Is(context.Cause(ctx), tools.ErrTaskOver)) })
}

func (p *Pool) letGo(id turnKey, turn *runningTurn, taskOver bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turns[id] == turn {
		delete(p.turns, id)
	}
	p.holds[id.session]--
	if p.holds[id.session] == 0 {
		delete(p.holds, id.session)
	}
	if taskOver {
		for _, s := range turn.sessions {
			p.dropTaskLocked(s, id.request.Key)
		}
	}
	if s := p.sessions[id.session]; s != nil {
		if taskOver { // its calls may all have been in earlier turns
			p.dropTaskLocked(s, id.request.Key)
		}
		p.restLocked(s)
	}
}

func (p *Pool) turnOf(key sessionKey, request *task.Request) *runningTurn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.turns[turnKey{key, request}]
}

func (p *Pool) isHeld(s *session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heldLocked(s)
}

// heldLocked is false for a session with no state, since a new one serves as well.
func (p *Pool) heldLocked(s *session) bool {
	return p.holds[s.key] > 0 && s.opened() && s.token != ""
}

// addTask notes that a task has state in the session.
func (p *Pool) addTask(s *session, key task.Key, turn *runningTurn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.tasks == nil {
		s.tasks = map[task.Key]struct{}{}
	}
	if len(s.tasks) < maxTasksNoted+p.holds[s.key] {
		s.tasks[key] = struct{}{}
	}
	if turn != nil && !slices.Contains(turn.sessions, s) {
		turn.sessions = append(turn.sessions, s)
	}
}

func (p *Pool) dropTaskLocked(s *session, key task.Key) {
	delete(s.tasks, key)
	if s.leftOpen && len(s.tasks) == 0 && !p.closed {
		s.leftOpen = false
		p.running.Go(s.deleteOnServer)
	}
}

// leaveOpen reports whether a session that has ended here stays on the server, since some task may come back to it.
func (p *Pool) leaveOpen(s *session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.leftOpen = len(s.tasks) > 0
	return s.leftOpen
}

// firstCallsOf returns what the turn's calls with this Session have in common.
func (p *Pool) firstCallsOf(turn *runningTurn, session string) *firstCalls {
	if turn == nil {
		return newFirstCalls()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if turn.first == nil {
		turn.first = map[string]*firstCalls{}
	}
	if turn.first[session] == nil {
		turn.first[session] = newFirstCalls()
	}
	return turn.first[session]
}

// startAfresh lets the calls that follow a refusal choose a new session.
func (p *Pool) startAfresh(turn *runningTurn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if turn != nil {
		delete(turn.first, tools.NoSession)
	}
}

// firstCalls keeps calls that start side by side in one session, before any result has named it to the task.
type firstCalls struct {
	changed sync.Cond
	token   string
	running int
	// reached makes the token final.
	reached bool
}

func newFirstCalls() *firstCalls { return &firstCalls{changed: sync.Cond{L: new(sync.Mutex)}} }

// enter returns the token of the session that the calls use. If that is the one offered, the caller must
// leave. Calls in another session are waited for, since only their outcome says whether it has the task's state.
func (f *firstCalls) enter(offered string) string {
	f.changed.L.Lock()
	defer f.changed.L.Unlock()
	for f.token != offered && f.running > 0 && !f.reached {
		f.changed.Wait()
	}
	if !f.reached {
		f.token = offered
	}
	if f.token == offered {
		f.running++
	}
	return f.token
}

func (f *firstCalls) leave(reached bool) {
	f.changed.L.Lock()
	defer f.changed.L.Unlock()
	f.running--
	f.reached = f.reached || reached
	f.changed.Broadcast()
}
