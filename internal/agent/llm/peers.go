package llm

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// peerSearchTimeout bounds the search for the task of a call that was cut off.
const peerSearchTimeout = 3 * time.Second

// callPeer runs a call whose work is a task at a peer. Once that task is recorded, the turn may move and follow it
// from another replica.
func (r *run) callPeer(ctx context.Context, c *call, tool *tools.Tool, invocation tools.Invocation) error {
	calling, leave := context.WithCancelCause(ctx)
	defer leave(task.ErrAbandoned)
	allowHandover := sync.OnceFunc(func() {
		agent.OnLeaving(calling, r.turn, func() { leave(task.ErrAbandoned) })
	})
	if invocation.Link != nil {
		allowHandover()
	}
	invocation.Linked = func(link task.PeerTask) error {
		defer allowHandover()
		return r.recordLink(c, link)
	}
	session, err := r.peerSession(ctx, c)
	if err != nil {
		return err
	}
	invocation.Session = session
	result := tool.Call(calling, invocation)
	switch {
	case result.IsError && ctx.Err() != nil:
		return context.Cause(ctx)
	case result.IsError && calling.Err() != nil:
		return agent.ErrHandover
	}
	return r.finish(c, result)
}

func (r *run) recordLink(c *call, link task.PeerTask) error {
	r.finishing.Lock()
	defer r.finishing.Unlock()
	return r.record(task.Step{Peer: &link, Call: c.index})
}

// findLink reports whether a call that was cut off can be followed at its peer.
func (r *run) findLink(ctx context.Context, c *call, tool *tools.Tool) (bool, error) {
	switch {
	case tool == nil || tool.Peer == nil:
		return false, nil
	case c.link != nil:
		return true, nil
	}
	ctx, stop := context.WithTimeout(ctx, peerSearchTimeout)
	defer stop()
	link := tool.Peer.Find(ctx, r.invocation(c))
	if link == nil {
		return false, nil
	}
	return true, r.recordLink(c, *link)
}

// Cancel implements agent.Canceler. It cancels the peers' tasks of the calls that have no result.
func (a *Agent) Cancel(ctx context.Context, turn agent.Turn) {
	r := &run{Agent: a, request: turn.Request()}
	steps := turn.Steps()
	for i := range steps {
		r.apply(&steps[i])
	}
	var cancels sync.WaitGroup
	for _, c := range r.open() {
		if peer := a.toolbox.peerOf(ctx, r.request, c.ToolRef); peer != nil && c.starts > 0 {
			cancels.Go(func() { peer.Cancel(ctx, r.invocation(c)) })
		}
	}
	cancels.Wait()
}

// peerOf returns nil unless the tool is a peer. It asks no tool server.
func (b *toolbox) peerOf(ctx context.Context, request *task.Request, ref task.ToolRef) tools.Peer {
	isPeer := slices.ContainsFunc(b.cfg.ExternalAgents, func(external config.ExternalAgent) bool { return external.Name == ref.Source })
	for _, source := range b.sources {
		if !isPeer || source.Name() != ref.Source {
			continue
		}
		if offered, _ := source.Tools(ctx, request); len(offered) > 0 && offered[0].Peer != nil { // a peer's listing never fails
			return offered[0].Peer
		}
	}
	return nil
}
