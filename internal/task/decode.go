package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/wire"
)

// ErrUnreadable means that part of a stored log cannot be decoded.
var ErrUnreadable = errors.New("the stored log is unreadable")

// UnreadableReason is what the caller is told of such a task.
const UnreadableReason = "Part of the task's stored record cannot be read."

// Stored is what a store holds of a task. What is decoded may share its chunks, so they must never change.
type Stored struct {
	ID     a2a.TaskID
	Agent  string
	State  a2a.TaskState
	At     time.Time
	Chunks [][]byte
	Steps  []byte
}

// Decode reads a whole stored log. It keeps a line that it cannot read, and notes it as Damage. A damaged
// task that no turn is working on reads as failed, since its answer may have a gap.
func Decode(stored Stored) *Log {
	l := NewLog(stored.ID)
	l.read(logReader(), stored, true)
	l.steps.encoded = append(l.steps.encoded, stored.Steps...)
	if len(stored.Steps) > 0 && !bytes.HasSuffix(stored.Steps, []byte("\n")) { // a later step must get a line of its own
		l.steps.encoded = append(l.steps.encoded, '\n')
	}
	l.readSteps(stored, func([]byte) bool { return true })
	return l
}

// logReader copies all but long strings, since a log may be held for long and a short one would keep its whole chunk.
func logReader() *wire.Reader {
	r := wire.NewReader(wire.V1, nil)
	r.ShareFrom = 64 << 10
	return r
}

// Extend adds stored chunks that follow those already read.
func (l *Log) Extend(stored Stored) { l.read(logReader(), stored, true) }

// Damage is nil, or wraps ErrUnreadable and says what was wrong first.
func (l *Log) Damage() error { return l.damage }

func (l *Log) noteDamage(what string) {
	if l.damage == nil {
		l.damage = fmt.Errorf("%w: %s", ErrUnreadable, what)
	}
}

func isOutput(line []byte) bool {
	return bytes.HasPrefix(line, []byte(`{"text":`)) || bytes.HasPrefix(line, []byte(`{"artifact":`)) ||
		bytes.HasPrefix(line, []byte(`{"checkpoint":`))
}

func (l *Log) read(r *wire.Reader, stored Stored, withOutput bool) {
	for i, chunk := range stored.Chunks {
		for line := range bytes.Lines(chunk) {
			chunk = chunk[len(line):]
			switch {
			case !withOutput && isOutput(line):
			case l.prompts > 0 && isPlanVersion(line) && replacesPlan(chunk, stored.Chunks[i+1:]):
				l.add(replacedPlan(line).entry())
			default:
				l.readLine(r, line, &stored)
			}
		}
	}
	l.needPrompt(&stored)
	if stored.State != a2a.TaskStateWorking && !l.Settled() {
		l.noteDamage("its last status is missing")
	}
	l.failIfDamaged(&stored)
}

func (l *Log) readLine(r *wire.Reader, line []byte, stored *Stored) {
	r.Reset(line)
	entry := decodeEntry(r)
	if r.Err() != nil {
		l.noteDamage(r.Err().Error()) // not wrapped: the reader's errors would blame the caller's parameters
		entry = Entry{Kind: KindUnknown}
	}
	if entry.Kind != KindPrompt && entry.length() > 0 {
		l.needPrompt(stored)
	}
	switch {
	case entry.Kind == kindCheckpoint:
		if err := l.addCheckpoint([]byte(entry.Text)); err != nil {
			l.noteDamage(err.Error())
		}
	case entry.Kind == KindUnknown:
		entry.Text = string(bytes.TrimSpace(line))
		l.add(entry)
	case entry.Kind != KindText || entry.Fresh || len(l.entries) == 0 || !l.extend(entry.ArtifactID, entry.Text):
		l.add(entry)
	}
}

func (l *Log) readSteps(stored Stored, wanted func(line []byte) bool) {
	if err := l.steps.read(stored.Steps, wanted); err != nil {
		l.noteDamage(err.Error())
	} else if !l.steps.sound() {
		l.noteDamage("a step refers to a call that is not open")
	}
}

// needPrompt gives a log that has lost its prompt an empty one, so that it can still be shown and ended.
func (l *Log) needPrompt(stored *Stored) {
	if l.prompts == 0 {
		l.noteDamage("it has no prompt")
		message := &a2a.Message{ID: string(l.id), Role: a2a.MessageRoleUser, Parts: a2a.ContentParts{a2a.NewTextPart("")}}
		l.AddPrompt(&Prompt{Message: message, Agent: stored.Agent, At: stored.At})
	}
}

func (l *Log) failIfDamaged(stored *Stored) {
	if l.damage == nil || stored.State == a2a.TaskStateWorking || l.status.State == a2a.TaskStateFailed {
		return
	}
	message := &a2a.Message{
		ID: string(l.id) + "-unreadable", TaskID: l.id, ContextID: l.Prompt().ContextID,
		Role: a2a.MessageRoleAgent, Parts: a2a.ContentParts{a2a.NewTextPart(UnreadableReason)},
	}
	l.AddStatus(&Status{
		TaskStatus: a2a.TaskStatus{State: a2a.TaskStateFailed, Message: message, Timestamp: new(stored.At)},
		Metadata:   map[string]any{"error": UnreadableReason, "reason": "error", "retryable": false},
	})
}

func decodeEntry(r *wire.Reader) Entry {
	entry := Entry{Kind: KindUnknown}
	r.Object(func(key []byte) {
		if entry.Kind != KindUnknown {
			if entry.Kind == KindStatus && string(key) == "interruption" {
				entry.Status.Interruption = Interruption(r.Str())
			} else {
				r.Skip()
			}
			return
		}
		switch string(key) {
		case "lease":
			entry.Kind, entry.Token = KindLease, decodeToken(r)
		case "prompt":
			entry.Kind, entry.Prompt = KindPrompt, decodePrompt(r)
		case "status":
			update := r.StatusUpdate()
			entry.Kind, entry.Status = KindStatus, &Status{TaskStatus: update.Status, Metadata: update.Metadata}
			if update.Status.Timestamp == nil {
				r.Failf("a status has no time")
			}
		case "artifact":
			entry.Kind, entry.Artifact = KindArtifact, r.ArtifactUpdate()
		case "text":
			decodeText(r, &entry)
		case "checkpoint":
			entry.Kind, entry.Text = kindCheckpoint, string(r.Raw())
		default:
			r.Skip()
		}
	})
	return entry
}

// decodeToken reads a lease, which format 1 stored as a bare number.
func decodeToken(r *wire.Reader) (token uint64) {
	if r.Next() != jx.Object {
		return uint64(r.Int64())
	}
	r.Object(func(key []byte) {
		if string(key) == "token" {
			token = uint64(r.Int64())
		} else {
			r.Skip()
		}
	})
	return token
}

func decodeText(r *wire.Reader, entry *Entry) {
	entry.Kind = KindText
	r.Object(func(key []byte) {
		switch string(key) {
		case "artifactId":
			entry.ArtifactID = a2a.ArtifactID(r.Str())
		case "name":
			entry.Name = r.Str()
		case "fresh":
			entry.Fresh = r.Bool()
		case "text":
			entry.Text = r.Str()
		default:
			r.Skip()
		}
	})
	if !utf8.ValidString(entry.Text) {
		r.Failf("text is not UTF-8")
	}
}

func decodePrompt(r *wire.Reader) *Prompt {
	prompt := &Prompt{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "contextId":
			prompt.ContextID = r.Str()
		case "agent":
			prompt.Agent = r.Str()
		case "at":
			prompt.At = time.UnixMilli(r.Int64()).UTC()
		case "message":
			prompt.Message = r.Message()
		case "metadata":
			prompt.Metadata = r.Map()
		case "acceptedOutputModes":
			prompt.AcceptedOutputModes = r.Strings()
		case "hops":
			prompt.Hops = int(r.Int64())
		case "files":
			if err := json.Unmarshal(r.Raw(), &prompt.Files); err != nil {
				r.Failf("a prompt's files: %v", err)
			}
		case "outputSchema":
			prompt.OutputSchema = r.Str()
		case "unattended":
			prompt.Unattended = r.Bool()
		case "pinned":
			prompt.Pinned = r.Bool()
		case "sealed":
			prompt.Sealed = r.Str()
		case "parent":
			if err := json.Unmarshal(r.Raw(), &prompt.Parent); err != nil {
				r.Failf("a prompt's parent: %v", err)
			}
		default:
			r.Skip()
		}
	})
	if prompt.Message == nil {
		r.Failf("a prompt has no message")
	}
	return prompt
}
