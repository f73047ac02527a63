package task

import (
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
)

// Kind says what an Entry holds.
type Kind uint8

// The kinds of entry. Clients see only the first four.
const (
	KindPrompt Kind = iota
	KindStatus
	KindArtifact
	KindText
	// KindLease says that the entries after it were written under its Token.
	KindLease
	// KindUnknown holds, in Text, a stored line that is damaged or from a later release, so that it is not lost.
	KindUnknown
	// kindCheckpoint is a line of stored format 1, which is read as steps and never joins the entries.
	kindCheckpoint
)

// Entry is one item of a log.
type Entry struct {
	Kind Kind
	// Fresh says that Text starts its artifact.
	Fresh bool
	// Token is the lease that the entry was written under.
	Token uint64
	// End is the log's position after the entry.
	End int64

	Prompt     *Prompt
	Status     *Status
	Artifact   *a2a.TaskArtifactUpdateEvent
	ArtifactID a2a.ArtifactID
	Name       string
	Text       string
}

// Prompt starts a turn. It holds what another replica needs to carry the turn on.
type Prompt struct {
	Message             *a2a.Message
	ContextID           string
	Agent               string
	At                  time.Time
	Metadata            map[string]any
	AcceptedOutputModes []string
	Hops                int
	Unattended          bool
	// Files are those of a message for a model agent. Message has only a description of each.
	Files []content.File
	// OutputSchema is a JSON Schema that the request asks of the answer, or empty.
	OutputSchema string
	// Pinned says that the turn uses headers of its request. Sealed holds them, encrypted, if there was a key.
	Pinned bool
	Sealed string
	// Parent is nil unless the task is a child.
	Parent *Parent
}

// Interruption says how far a turn had got when it was cut off, which decides about a retry.
type Interruption string

const (
	// Unstarted turns reached no model, tool or peer, so a retry may run.
	Unstarted Interruption = "unstarted"
	// InDoubt turns may have, so a retry is refused.
	InDoubt Interruption = "in-doubt"
	// Harmless turns met a passing fault before they called a tool or peer, so a retry may run.
	Harmless Interruption = "harmless"
)

// Status is a change of state, or a report of progress.
type Status struct {
	a2a.TaskStatus
	Metadata     map[string]any
	Interruption Interruption
}

// Parked reports whether a task in this state is waiting for its caller.
func Parked(state a2a.TaskState) bool {
	return state == a2a.TaskStateInputRequired || state == a2a.TaskStateAuthRequired
}

// length is how far an entry moves the position: text by its bytes, so that a position does not
// depend on how deltas were batched, and private entries not at all.
func (e *Entry) length() int64 {
	switch e.Kind {
	case KindText:
		return int64(len(e.Text))
	case KindPrompt, KindStatus, KindArtifact:
		return 1
	default:
		return 0
	}
}

// Cursor is the place just after the entry.
func (e *Entry) Cursor() Cursor { return Cursor{Token: e.Token, Position: e.End} }

func (p *Prompt) status() a2a.TaskStatus {
	return a2a.TaskStatus{State: a2a.TaskStateWorking, Timestamp: &p.At}
}

// Event is how clients see the entry, or nil if it is private.
func (e *Entry) Event(info a2a.TaskInfo) a2a.Event {
	switch e.Kind {
	case KindPrompt:
		return &a2a.TaskStatusUpdateEvent{TaskID: info.TaskID, ContextID: info.ContextID, Status: e.Prompt.status()}
	case KindStatus:
		return &a2a.TaskStatusUpdateEvent{TaskID: info.TaskID, ContextID: info.ContextID, Status: e.Status.TaskStatus, Metadata: e.Status.Metadata}
	case KindArtifact:
		update := *e.update()
		update.TaskID, update.ContextID = info.TaskID, info.ContextID
		return &update
	case KindText:
		return &a2a.TaskArtifactUpdateEvent{TaskID: info.TaskID, ContextID: info.ContextID, Artifact: e.textArtifact(), Append: !e.Fresh}
	default:
		return nil
	}
}

func (e *Entry) textArtifact() *a2a.Artifact {
	return &a2a.Artifact{ID: e.ArtifactID, Name: e.Name, Parts: a2a.ContentParts{{Content: a2a.Text(e.Text)}}}
}
