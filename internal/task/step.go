package task

import (
	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/content"
)

// Step is one thing that an agent did for a task. Callers never see steps. History, cost and recovery
// are all read from them. One of the fields before Call is set, and its name is the step's kind. The JSON
// form is stored, so fields are only ever added.
type Step struct {
	// Start comes before each model call but a task's first, and Usage after each.
	Start *ModelStart `json:"start,omitempty"`
	Usage *ModelUsage `json:"usage,omitempty"`
	// Reply opens a round. A reply that asks for no tool is the answer, which is an artifact.
	Reply *Reply `json:"reply,omitempty"`
	// Run lists the calls of the round that are about to run, by their index in the reply.
	Run []int `json:"run,omitempty"`
	// Question lists the calls of the round that are shown for approval.
	Question []int `json:"question,omitempty"`
	// Referral takes the place of Question for a call that approvers decide.
	Referral *Referral   `json:"referral,omitempty"`
	Decision *Decision   `json:"decision,omitempty"`
	Result   *ToolResult `json:"result,omitempty"`
	// Compaction changes what later model calls are shown of the steps and turns before it.
	Compaction *Compaction `json:"compaction,omitempty"`
	// Repair sends back an answer that did not satisfy its schema.
	Repair *Repair `json:"repair,omitempty"`
	// Brief is a note for the model that follows the prompt.
	Brief string `json:"brief,omitempty"`
	// Saved names the blob that holds a worker's long result.
	Saved string `json:"saved,omitempty"`
	// Stop says that no more tools run.
	Stop StopReason `json:"stop,omitempty"`
	// Peer says that a peer's task has the turn's message, or that of a call.
	Peer *PeerTask `json:"peer,omitempty"`
	// Spawn comes before a child is admitted, and ChildEnd once the parent has seen it end.
	Spawn    *Child      `json:"spawn,omitempty"`
	ChildEnd *ChildEnd   `json:"childEnd,omitempty"`
	Suspend  *Suspension `json:"suspend,omitempty"`
	Ask      *Ask        `json:"ask,omitempty"`
	// Handover says that a replica left in good order, having started nothing that the steps do not show.
	Handover bool `json:"handover,omitempty"`

	// Call goes with Peer, and is the call of the round that asked the peer, if the agent is a model.
	Call int `json:"call,omitempty"`
	// ByChildren goes with Run, and says that children do the work of those calls.
	ByChildren bool `json:"byChildren,omitempty"`
	// At is in Unix milliseconds.
	At int64 `json:"at,omitempty"`
	// Turn counts the task's follow-ups before the step.
	Turn int `json:"turn,omitempty"`
}

// ModelStart says that a model call is about to be made.
type ModelStart struct {
	Model string `json:"model,omitempty"`
	// Bytes is the size of the request.
	Bytes int `json:"bytes,omitempty"`
	// Price is the model's, for a call that is cut off. It is not stored.
	Price content.Price `json:"-"`
	// Repeats counts the earlier tries of this call that a crash left in doubt.
	Repeats int `json:"repeats,omitempty"`
}

// Estimate stands in for the usage of a call whose provider reported none, and bills it all the same.
func (s *ModelStart) Estimate(outputBytes int) *ModelUsage {
	const bytesPerToken = 4 // as in English, so that the estimate does not overcharge
	usage := content.Usage{Input: int64(1 + s.Bytes/bytesPerToken), Output: int64(outputBytes / bytesPerToken)}
	return &ModelUsage{Model: s.Model, Usage: s.Price.Apply(usage), Estimated: true}
}

// ModelUsage is what one model call used, whether or not it succeeded.
type ModelUsage struct {
	Model string `json:"model,omitempty"`
	content.Usage
	// RequestBytes and RequestTokens are the size of a request that the provider took and counted.
	RequestBytes  int `json:"requestBytes,omitempty"`
	RequestTokens int `json:"requestTokens,omitempty"`
	// Estimated says that the provider reported nothing.
	Estimated bool `json:"estimated,omitempty"`
	// Failure is set if the call failed in a known way.
	Failure content.Kind `json:"failure,omitempty"`
}

// Reply is a model's message that asks for tools.
type Reply struct {
	Message content.Message `json:"message"`
	// Targets has one entry for each of the message's calls.
	Targets []Target `json:"targets"`
}

// Repair is an answer that was not taken, and what the model was told of it.
type Repair struct {
	Answer  string `json:"answer"`
	Request string `json:"request"`
}

// Target ties a call to the tool that its name meant when the model made it.
type Target struct {
	// ID is unique within the task, which the model's own id need not be.
	ID string `json:"id"`
	ToolRef
}

// ToolRef names a tool as its source does. The scratchpad's tools have no Source, and a tool that does
// not exist has neither field.
type ToolRef struct {
	Source string `json:"source,omitempty"`
	Tool   string `json:"tool,omitempty"`
}

// Decision is somebody's answer about one call.
type Decision struct {
	Call     int           `json:"call"`
	Approved bool          `json:"approved"`
	By       *audit.Person `json:"by,omitempty"`
	// Approval is the id under which an approver or a webhook decided. It is empty if the caller did.
	Approval string `json:"approval,omitempty"`
	// Sealed is set for an approver's decision, and is then stored in place of By and Reason. They are empty until
	// it is opened, and for good once the approver is erased.
	Sealed string `json:"sealed,omitempty"`
	// Reason is an approver's. Anybody else's reason for a denial is part of the call's result.
	Reason string `json:"reason,omitempty"`
}

// ToolResult answers one call of the round.
type ToolResult struct {
	Call int `json:"call"`
	// Text is the whole of a short result, or the beginning and end of one that was too large to show.
	Text string `json:"text,omitempty"`
	// Blob names the blob that holds a longer result, and Size is that result's length.
	Blob string `json:"blob,omitempty"`
	Size int    `json:"size,omitempty"`
	// About describes a result that was too large to show, for its pointer.
	About   string `json:"about,omitempty"`
	IsError bool   `json:"isError,omitempty"`
	// Media are the images and PDFs that the model is shown with the result.
	Media []content.File `json:"media,omitempty"`
	// Digest is the same for a worker's calls that had the same tool, arguments and result.
	Digest string `json:"digest,omitempty"`
	// Note is for the model, and follows the round's last result.
	Note string `json:"note,omitempty"`
	// Session names the state that the tool's source keeps for the task.
	Session string `json:"session,omitempty"`
}

// Place is a point in a conversation: a task by its ordinal, and a round of it. The prompt is round 0.
type Place struct {
	Task  int `json:"task"`
	Round int `json:"round"`
}

// Before reports whether p comes first.
func (p Place) Before(other Place) bool {
	return p.Task < other.Task || p.Task == other.Task && p.Round < other.Round
}

// Compaction shrinks a transcript. Its zero fields change nothing.
type Compaction struct {
	// Pointers is where results stop being shown as pointers.
	Pointers Place `json:"pointers,omitzero"`
	// Summary stands for everything before From, except the prompt of From's task.
	From    Place  `json:"from,omitzero"`
	Summary string `json:"summary,omitempty"`
	// Files are the newest blobs of what the summary stands for.
	Files []string `json:"files,omitempty"`
	// CutBytes bounds each result of the round at Cut.
	Cut      Place `json:"cut,omitzero"`
	CutBytes int   `json:"cutBytes,omitempty"`
	// FileBytes bounds each text file of the prompt of the step's task.
	FileBytes int `json:"fileBytes,omitempty"`
	// Reasoning is where messages start to keep their opaque data, which the provider refused before it.
	Reasoning Place `json:"reasoning,omitzero"`
	// Ceilings are for the models that have refused a request as too large.
	Ceilings map[string]Ceiling `json:"ceilings,omitempty"`
}

// Ceiling is what a model's refusals have shown of its window.
type Ceiling struct {
	// Bytes is the request size to stay under, and Tokens is the window.
	Bytes  int `json:"bytes"`
	Tokens int `json:"tokens"`
}

// StopReason says why a task ran no more tools.
type StopReason string

// The reasons, as a task's metadata gives them.
const (
	StopTurnDepth StopReason = "turn_depth"
	StopBudget    StopReason = "budget"
	StopQuota     StopReason = "quota"
	// StopRepeats fails a worker's task, so no metadata gives it.
	StopRepeats StopReason = "repeats"
)

// PeerTask names a task at a peer.
type PeerTask struct {
	TaskID    a2a.TaskID `json:"task"`
	ContextID string     `json:"context"`
}
