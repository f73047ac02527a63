// Package tools is the contract between the tool loop and the things that a model can call.
package tools

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// ErrTaskOver is the cause that ends the context of Source.Tools when the task will make no more calls.
// After any other cause it may go on, after an approval or on another replica, so its state is kept.
var ErrTaskOver = errors.New("the task will call no more tools")

// NoSession is the Session of a Result which tells the model that the task's state is lost.
const NoSession = "none"

// ReasoningArgument is where a team's worker may say why it calls an MCP tool. The server is never sent it.
const ReasoningArgument = "_aura_reasoning"

// Approval says when a tool's calls wait for a person.
type Approval int

// Only the gateway's own tools are exempt from the patterns of require_approval.
const (
	AskByPattern Approval = iota
	AlwaysAsk
	NeverAsk
)

// Source offers tools: an MCP server, or a peer. It is safe for concurrent use.
type Source interface {
	// Name is the source's key in the agent file.
	Name() string
	// Tools returns what this request may call, in bounded time. Callers do not modify the
	// result. An error is a *content.Failure. It is called once a turn, and ctx ends with the turn.
	Tools(ctx context.Context, request *task.Request) ([]*Tool, error)
	// ForwardedHeaders are the inbound headers that the source passes on.
	ForwardedHeaders() []string
}

// Tool is one callable thing.
type Tool struct {
	// Name is as the source spells it. The loop makes it unique and fit for the model.
	Name        string
	Description string
	// Schema is a JSON Schema of type object.
	Schema json.RawMessage
	// Repeatable says that the source marks the tool read-only or idempotent.
	Repeatable bool
	// ReadOnly says that the source marks the tool as changing nothing.
	ReadOnly bool
	Approval Approval
	// Exclusive says that only the first of a reply's calls to such tools runs.
	Exclusive bool
	// Probes is set for a tool that works by calling another. It returns that one's name, as the model sees it.
	Probes func(arguments json.RawMessage) string
	// Call runs the tool at most once. Failures are results too, since the model hears of them.
	Call func(ctx context.Context, invocation Invocation) Result
	// Peer is set for a tool whose work is a task at a peer, so that a call can be taken up or canceled after a move.
	Peer Peer
	// Supervise takes the place of Call for a tool whose work is done by children. It is called when the call starts, and
	// again, on any replica, whenever a child has ended. It returns the children to start now, or else the result.
	// It may be called more than once with the same children. An error fails the turn.
	Supervise func(ctx context.Context, invocation Invocation, parent Parent) ([]task.Spawn, *Result, error)
}

// Peer reaches the task that a call started at a peer.
type Peer interface {
	// Find looks for the task of a call that was cut off before the peer named it. It returns nil if it finds none.
	Find(ctx context.Context, invocation Invocation) *task.PeerTask
	// Cancel cancels the call's task, as a best effort.
	Cancel(ctx context.Context, invocation Invocation)
}

// Parent is the part of agent.Turn that Supervise may use.
type Parent interface {
	Children() []task.Child
	ReadChild(ctx context.Context, id a2a.TaskID) (*a2a.Task, error)
	Task() *a2a.Task
	Artifact(update *a2a.TaskArtifactUpdateEvent) error
	Blobs(ctx context.Context, names []string) (map[string]string, error)
	Earlier(ctx context.Context, visit func(*task.Exchange) bool) error
}

// Invocation is one call of a tool.
type Invocation struct {
	Request *task.Request
	// ID is unique within the task, and the same if the call is made again after a move.
	ID        string
	Arguments json.RawMessage
	// Session is the last one, not empty, that a Result of this source gave in this task, on any replica,
	// before the model asked for this call. So all the calls that were planned on lost state are refused.
	// If there was none, or it was NoSession, it is the first other one that a Result has given since.
	Session string
	// Probe is the tool that Probes named, or nil if the turn has no such MCP tool. Leaving comes with it, and is
	// closed when the turn should move to another replica.
	Probe   *Tool
	Leaving <-chan struct{}
	// Beside says that an earlier call of the round is for the same tool.
	Beside bool
	// Link and Linked are for a tool that has a Peer. A call that is given a Link follows that task and sends
	// nothing. Otherwise it passes the task to Linked once the peer has named it.
	Link   *task.PeerTask
	Linked func(task.PeerTask) error
}

// Result is what the model is told. Text holds no credential or internal URL of ours.
type Result struct {
	Text    string
	IsError bool
	// Condensed says that Text is already a summary, so it is shown whole if its round has the room.
	Condensed bool
	// Media are the result's images and PDFs, from content.NewPart. Text should mention each, since the model
	// is shown only those of the types that its agent takes.
	Media []content.Part
	// Usage is what the call spent on a model of its own, or nil.
	Usage *task.ModelUsage
	// Session names the state that the source keeps for the task, if it keeps any. It is stored with the
	// task, and never shown.
	Session string
}
