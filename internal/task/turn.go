package task

import (
	"errors"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/share"
)

// HopsHeader counts the delegations that led to a request, so that loops end across gateways.
const HopsHeader = "X-Aura-Hops"

// Why a turn's context ended, as given by context.Cause.
var (
	// ErrCanceled means that the caller canceled the task.
	ErrCanceled = errors.New("the task was canceled")
	// ErrTimedOut means that the turn timeout passed.
	ErrTimedOut = errors.New("the turn timed out")
	// ErrFailed means that the task failed for a reason outside its agent.
	ErrFailed = errors.New("the task failed")
	// ErrAbandoned means that this replica is done with the turn. Another may carry it on, so
	// the agent must leave outside work as it is.
	ErrAbandoned = errors.New("the turn was abandoned")
)

// ErrNoMemory fails a turn that would take its tenant past its share of the replica's memory.
var ErrNoMemory = &content.Failure{Kind: content.Exhausted, Reason: "The server has no more memory for this tenant's turns; try again when fewer are running."}

// Request is what a turn was asked to do. Agents do not modify it.
type Request struct {
	Key
	ContextID string
	// Message started this turn: the task's first message, or a follow-up.
	Message *a2a.Message
	// Files came with the task's first message, and OutputSchema is what that asks of the answer.
	Files        []content.File
	OutputSchema string
	// Chat is nil unless a chat client sent the message.
	Chat *Chat
	// Ordinal counts the conversation's earlier tasks.
	Ordinal int
	// Turn counts the task's earlier turns. Each of them parked it, so above 0 Message answers a question.
	Turn int
	// Unstored says that the client keeps the conversation, so nothing of this turn is there for the next.
	Unstored            bool
	Metadata            map[string]any
	AcceptedOutputModes []string
	// Header holds the inbound headers, without the gateway's own credentials. Once the turn has
	// moved, it holds only those that the agent or its delegates forward.
	Header http.Header
	// Audit is where an agent records its tool calls and the decisions on them. It is nil if nothing is recorded.
	Audit *audit.Trail
	// Memory counts what the turn holds besides its log, such as a transcript or a reply that is being read.
	// If it will not grow, the turn or the call fails with ErrNoMemory. All of it is released with the turn.
	Memory *share.Footprint
	// Hops is how many delegations led here.
	Hops int
	// Unattended says that nobody can answer a question, so the turn must not park.
	Unattended bool
	// Recovered says that Run already started on this message, on a replica that has since left or died. The first
	// outside call stores no step of its own, so if no step follows Message, that call may have been made.
	Recovered bool
	// Parent is nil unless the task is a child.
	Parent *Parent
}

// AuditLine has what every line about one of the task's calls says.
func (r *Request) AuditLine(event audit.Event, agent, callID, tool string) audit.Line {
	line := audit.Line{Event: event, Tenant: r.Tenant, User: r.User, Agent: agent, Task: string(r.ID), Call: callID, Tool: tool}
	if r.Parent != nil {
		line.Parent = string(r.Parent.ID)
	}
	return line
}

// FollowUp reports whether the task was parked and Message answers it.
func (r *Request) FollowUp() bool { return r.Turn > 0 }

// Outcome is how a turn ended. The zero value means completed.
type Outcome struct {
	// State is a terminal or a parked state.
	State    a2a.TaskState
	Message  *a2a.Message
	Metadata map[string]any
	// Wait is how long a parked task waits for its follow-up. Zero means 24 hours.
	Wait time.Duration
	// Truncated says that the answer was cut at the model's token limit, or given before the work was done.
	Truncated bool
}
