package task

import (
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/wire"
)

// Log is a task's history in memory. Adding a delta costs only its own size. A Log is not safe for
// concurrent use, but nothing that it hands out is changed afterwards.
type Log struct {
	id      a2a.TaskID
	entries []Entry
	// tail backs the text of the last entry while deltas are being added to it.
	tail   strings.Builder
	joined joinedTexts
	// artifacts holds the ids in use. Only a writer needs it, so it is built on demand.
	artifacts map[a2a.ArtifactID]struct{}
	steps     stepList
	damage    error

	token            uint64
	end              int64
	size, promptSize int
	prompts          int
	lastPrompt       int
	status           a2a.TaskStatus
}

// NewLog returns an empty log. It is of use once it has a lease and a prompt.
func NewLog(id a2a.TaskID) *Log {
	const usualEntries = 5 // lease, prompt, text, final artifact, status
	return &Log{id: id, entries: make([]Entry, 0, usualEntries)}
}

func (l *Log) add(entry Entry) {
	switch entry.Kind {
	case KindLease:
		l.token = entry.Token
	case KindPrompt:
		l.lastPrompt, l.status = len(l.entries), entry.Prompt.status()
		l.prompts++
	case KindStatus:
		l.status = entry.Status.TaskStatus
	}
	if l.end > 0 {
		l.size += entry.size()
	} else { // the first prompt has a limit of its own
		l.promptSize += entry.size()
	}
	l.end += entry.length()
	entry.Token, entry.End = l.token, l.end
	l.entries = append(l.entries, entry)
	l.tail.Reset()
}

// AddLease notes that a new holder writes from here on.
func (l *Log) AddLease(token uint64) { l.add(Entry{Kind: KindLease, Token: token}) }

// AddPrompt starts a turn, which puts the task in the working state.
func (l *Log) AddPrompt(prompt *Prompt) { l.add(Entry{Kind: KindPrompt, Prompt: prompt}) }

// AddStatus sets the status. Its timestamp must be set.
func (l *Log) AddStatus(status *Status) { l.add(Entry{Kind: KindStatus, Status: status}) }

// AddText appends to an artifact's text, and starts the artifact if it is new.
func (l *Log) AddText(id a2a.ArtifactID, name, delta string) {
	delta = wire.ValidText(delta)
	if delta != "" && !l.extend(id, delta) {
		l.add(Entry{Kind: KindText, ArtifactID: id, Name: name, Text: delta, Fresh: l.noteArtifact(id)})
	}
}

// extend adds a delta to the last entry, if that is text of the same artifact.
func (l *Log) extend(id a2a.ArtifactID, delta string) bool {
	last := &l.entries[len(l.entries)-1]
	if last.Kind != KindText || last.ArtifactID != id {
		return false
	}
	if l.tail.Len() == 0 {
		l.tail.Grow(len(last.Text) + len(delta) + 64)
		l.tail.WriteString(last.Text)
	} else {
		l.tail.Grow(len(delta)) // doubles, where append would grow by a quarter
	}
	l.tail.WriteString(delta)
	l.end += int64(len(delta))
	l.size += len(delta)
	last.Text, last.End = l.tail.String(), l.end
	return true
}

// AddArtifact adds, replaces or extends an artifact. An append to an unknown one starts it.
func (l *Log) AddArtifact(update *a2a.TaskArtifactUpdateEvent) {
	artifact := update.Artifact
	if update.Append && !update.LastChunk && len(update.Metadata) == 0 && onlyText(artifact) {
		l.AddText(artifact.ID, artifact.Name, artifact.Parts[0].Text())
		return
	}
	fresh := l.noteArtifact(artifact.ID)
	l.add(Entry{Kind: KindArtifact, Artifact: &a2a.TaskArtifactUpdateEvent{
		Artifact: artifact, Append: update.Append && !fresh, LastChunk: update.LastChunk, Metadata: update.Metadata,
	}})
}

func onlyText(artifact *a2a.Artifact) bool {
	return len(artifact.Parts) == 1 && PlainText(artifact.Parts[0]) && artifact.Parts[0].MediaType == "" &&
		artifact.Description == "" && len(artifact.Metadata) == 0 && len(artifact.Extensions) == 0
}

// noteArtifact notes that an artifact exists, and reports whether it is new.
func (l *Log) noteArtifact(id a2a.ArtifactID) bool {
	const scanned = 16 // below this many entries a scan is cheaper than a map
	if l.artifacts == nil {
		if len(l.entries) < scanned {
			for i := range l.entries {
				if l.entries[i].artifactID() == id {
					return false
				}
			}
			return true
		}
		l.artifacts = map[a2a.ArtifactID]struct{}{}
		for i := range l.entries {
			l.artifacts[l.entries[i].artifactID()] = struct{}{}
		}
	}
	_, known := l.artifacts[id]
	l.artifacts[id] = struct{}{}
	return !known
}

func (e *Entry) artifactID() a2a.ArtifactID {
	if e.Kind == KindArtifact {
		return e.Artifact.Artifact.ID
	}
	return e.ArtifactID
}

// Clone returns a log that no longer changes with this one. It has no steps.
func (l *Log) Clone() *Log {
	return &Log{
		id: l.id, entries: slices.Clone(l.entries), token: l.token, end: l.end, size: l.size, promptSize: l.promptSize,
		prompts: l.prompts, lastPrompt: l.lastPrompt, status: l.status,
	}
}

// Stored is the log as a store would hold it.
func (l *Log) Stored() Stored {
	return Stored{
		ID: l.id, Agent: l.Prompt().Agent, State: l.status.State, At: *l.status.Timestamp,
		Chunks: [][]byte{l.Encode(Mark{}, nil)}, Steps: l.EncodeSteps(Mark{}),
	}
}

// Info gives the task's ids.
func (l *Log) Info() a2a.TaskInfo {
	return a2a.TaskInfo{TaskID: l.id, ContextID: l.Prompt().ContextID}
}

// Status is the current status.
func (l *Log) Status() a2a.TaskStatus { return l.status }

// Settled reports whether the latest turn is over: the task has finished or is parked.
func (l *Log) Settled() bool { return l.status.State.Terminal() || Parked(l.status.State) }

// Prompt is what started the latest turn.
func (l *Log) Prompt() *Prompt { return l.entries[l.lastPrompt].Prompt }

// FirstPrompt is the prompt that started the task.
func (l *Log) FirstPrompt() *Prompt {
	first := 0
	for l.entries[first].Kind != KindPrompt {
		first++
	}
	return l.entries[first].Prompt
}

// FollowUps counts the turns after the first.
func (l *Log) FollowUps() int { return l.prompts - 1 }

// Interruption says whether the task failed because its turn was cut off.
func (l *Log) Interruption() Interruption {
	if last := l.entries[len(l.entries)-1]; last.Kind == KindStatus {
		return last.Status.Interruption
	}
	return ""
}

// Weight measures the whole log.
func (l *Log) Weight() int { return l.promptSize + l.Size() }

// Size is the weight of what has been added since the first prompt.
func (l *Log) Size() int { return l.size + len(l.steps.encoded) }

// Questions returns the statuses in which the task has waited for input, oldest first.
func (l *Log) Questions() (questions []a2a.TaskStatus) {
	for i := range l.entries {
		if entry := &l.entries[i]; entry.Kind == KindStatus && Parked(entry.Status.State) {
			questions = append(questions, entry.Status.TaskStatus)
		}
	}
	return questions
}
