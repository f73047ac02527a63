// Package agent is the contract between the gateway, which owns a task, and the agent that
// works on it.
package agent

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// ErrHandover is returned by Run to let another replica carry on from the last step.
var ErrHandover = errors.New("the turn moves to another replica")

// ErrSuspended is what Turn.Suspend gives Run to return.
var ErrSuspended = errors.New("the turn waits for its children or for approvers")

// Agent does the work of turns. It is safe for concurrent use.
type Agent interface {
	// Info describes the agent. Callers do not modify the result.
	Info() *Info
	// Run works on one turn. When ctx ends it must start nothing new and return soon. An error
	// fails the task; only the reason of a content.Failure is shown to the caller.
	Run(ctx context.Context, turn Turn) (task.Outcome, error)
}

// Canceler is an Agent that leaves work outside the gateway when Run is not running.
type Canceler interface {
	// Cancel is called, as a best effort, when a task that Run had started is canceled,
	// expires or fails while it is parked, suspended or between replicas. The turn can only be read.
	Cancel(ctx context.Context, turn Turn)
}

// Reporter is an Agent whose artifacts show how its children stand.
type Reporter interface {
	// LastReport is called when a task ends before its children, once they have been canceled. It returns the
	// artifact that shows that, or nil.
	LastReport(shown *a2a.Task, children []task.Child) *a2a.TaskArtifactUpdateEvent
}

// Info is what cards, listings and admission need to know of an agent.
type Info struct {
	// ID is the name that requests use: the alias, or else the name.
	ID          string
	Name        string
	Description string
	// Owner and Created are shown by /v1/models.
	Owner   string
	Created time.Time
	// Revision is a digest of the agent's file, or empty if it has none.
	Revision string
	// Hidden keeps the agent out of listings.
	Hidden bool
	// Remote marks a peer, which a tenant must be granted by name.
	Remote bool
	// TakesClientTool says which of a chat client's tools the model may be offered. It is nil if none may.
	TakesClientTool func(name string) bool
	// Ordered makes turns in one conversation run one after another.
	Ordered bool
	// ModelAgent marks an agent whose messages go to a model. It gets the text of a new task's message, and the file and
	// data parts of FileModes as the request's Files. Other parts are refused.
	ModelAgent bool
	FileModes  content.Modes
	// Skills, InputModes and OutputModes go on the card. Empty means plain text chat.
	Skills      []a2a.AgentSkill
	InputModes  []string
	OutputModes []string
	// OutputSchema is the JSON Schema that every answer satisfies, or empty.
	OutputSchema string
	// Triggers are by name.
	Triggers map[string]Trigger
	// ForwardedHeaders are the inbound headers that the agent passes on. They are stored only sealed,
	// so with no seal key a turn that arrived with one of them stays on its replica.
	ForwardedHeaders []string
	// Delegates are the agents of this gateway that it may call, which get those headers too.
	Delegates []string
	// Secrets lists the credentials that the agent sends for a request with these headers. It may be nil.
	Secrets func(inbound http.Header) []string
	// Unpriced names the models that have no price, those of its Members included.
	Unpriced []string
	// Members are agents that only this one can spawn. No caller can name them, and their ids are among its Delegates.
	Members []Agent
	// Team is the id of the agent that a member belongs to. A team shares its blobs.
	Team string
	// ReadsHeaders asks for the inbound headers although the agent neither forwards nor delegates.
	ReadsHeaders bool
}

// Turn is an agent's view of its task. It is safe for concurrent use until Run returns. Values
// passed in or handed out are never modified afterwards. Once a method has failed the turn is
// over, and Run should return that error.
type Turn interface {
	Request() *task.Request
	// Task returns the task as it stands.
	Task() *a2a.Task
	// Questions returns the statuses in which the task has waited for input, oldest first.
	Questions() []a2a.TaskStatus
	// Steps returns the task's steps in order.
	Steps() []task.Step
	// Earlier visits the conversation's earlier tasks, newest first, while visit returns true. It passes over
	// those that are unreadable, and those whose message was sent again.
	Earlier(ctx context.Context, visit func(*task.Exchange) bool) error
	// Blobs returns the named blobs that this agent recorded in the conversation, if they are still kept.
	Blobs(ctx context.Context, names []string) (map[string]string, error)

	// Text appends to a one-part text artifact, creating it with that name on first use.
	Text(id a2a.ArtifactID, name, delta string) error
	// Artifact adds, replaces or extends an artifact. The event's task and context ids are ignored.
	Artifact(update *a2a.TaskArtifactUpdateEvent) error
	// Progress reports that the task is still working. Either argument may be nil.
	Progress(message *a2a.Message, metadata map[string]any) error

	// Begin must precede every outside call, and no other step may be in flight. It adds the step to the log and
	// returns once the store has it, so that after a crash the log shows what may have happened. A task's first model
	// call needs no step, since the stored prompt shows as much. If the turn should move to another replica instead,
	// Begin records nothing and returns ErrHandover.
	Begin(step task.Step) error
	// Record adds a step, with the blobs that it names, without waiting for the store.
	Record(step task.Step, blobs ...content.Blob) error
	// Charge counts the usage recorded so far against the caller, and reports whether their quota is spent.
	// What is left is charged when the turn ends.
	Charge() (spent bool)

	// Spawn starts the children that have not been started. One that is refused is among Children as failed. Spawn
	// returns ErrHandover as Begin does.
	Spawn(ctx context.Context, spawns []task.Spawn) error
	// Children returns the children that have been started, in that order. They end only between runs.
	Children() []task.Child
	// ReadChild returns a task of the conversation that this task or an earlier one spawned.
	ReadChild(ctx context.Context, id a2a.TaskID) (*a2a.Task, error)
	// Suspend returns the error with which Run waits for its children, and for approvers to decide its Referral steps. The
	// turn then holds no replica and its timeout stands still. Run is called again, on any replica, once a child has
	// ended or a referral has a ruling. If one expires first, the task fails.
	Suspend() error
	// Ruling returns the ruling on a referral, or nil if it has none. Rulings come only between runs.
	Ruling(id string) *task.Ruling
	// CountApproval adds to the metrics. asked is zero unless the event is a decision. The turn itself counts the
	// questions that are still open when the task ends.
	CountApproval(event task.ApprovalEvent, asked time.Time)

	// Settling is like Run's context, but outlasts the turn timeout by the settle time. It is for
	// a call in flight that may still produce the answer.
	Settling() context.Context
	// Leaving is closed when the turn should move. An agent that can re-attach to its step in
	// flight returns ErrHandover then; others meet it at their next Begin.
	Leaving() <-chan struct{}
}
