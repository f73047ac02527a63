package task

import (
	"bytes"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/wire"
)

// ErrCorrupt means that stored chunks are not a log.
var ErrCorrupt = errors.New("the stored log is corrupt")

// Decode reads a whole stored log.
func Decode(id a2a.TaskID, chunks [][]byte) (*Log, error) {
	l := NewLog(id)
	return l, l.Extend(chunks)
}

// View is the task that a stored log folds into. Artifacts that are not wanted are not even decoded.
func View(id a2a.TaskID, chunks [][]byte, withArtifacts bool) (*a2a.Task, error) {
	l := NewLog(id)
	if err := l.read(wire.NewReader(wire.V1, nil), chunks, withArtifacts); err != nil {
		return nil, err
	}
	return l.Task(), nil
}

// DecodeText is Decode without metadata or data, for a reader that wants only what was said.
func DecodeText(id a2a.TaskID, chunks [][]byte) (*Log, error) {
	l, r := NewLog(id), wire.NewReader(wire.V1, nil)
	r.TextOnly = true
	return l, l.read(r, chunks, true)
}

func isOutput(line []byte) bool {
	return bytes.HasPrefix(line, []byte(`{"text":`)) || bytes.HasPrefix(line, []byte(`{"artifact":`)) ||
		bytes.HasPrefix(line, []byte(`{"checkpoint":`))
}

// Extend adds stored chunks that follow those already read. After an error the log is of no use.
func (l *Log) Extend(chunks [][]byte) error {
	return l.read(wire.NewReader(wire.V1, nil), chunks, true)
}

func (l *Log) read(r *wire.Reader, chunks [][]byte, withOutput bool) error {
	for _, chunk := range chunks {
		for line := range bytes.Lines(chunk) {
			if !withOutput && isOutput(line) {
				continue
			}
			r.Reset(line)
			entry := decodeEntry(r)
			if r.Err() != nil {
				// Not wrapped: the reader's errors would blame the caller's parameters.
				return fmt.Errorf("%w: %s", ErrCorrupt, r.Err().Error())
			}
			if entry.Kind == KindUnknown {
				entry.Text = string(bytes.TrimSpace(line))
			}
			if entry.Kind != KindText || entry.Fresh || len(l.entries) == 0 || !l.extend(entry.ArtifactID, entry.Text) {
				l.add(entry)
			}
		}
	}
	if len(l.entries) == 0 || l.entries[l.lastPrompt].Kind != KindPrompt {
		return fmt.Errorf("%w: it has no prompt", ErrCorrupt)
	}
	return nil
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
			entry.Kind, entry.Token = KindLease, uint64(r.Int64())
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
			entry.Kind, entry.Text = KindCheckpoint, string(r.Raw())
		default:
			r.Skip()
		}
	})
	return entry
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
		case "unattended":
			prompt.Unattended = r.Bool()
		case "pinned":
			prompt.Pinned = r.Bool()
		default:
			r.Skip()
		}
	})
	if prompt.Message == nil {
		r.Failf("a prompt has no message")
	}
	return prompt
}
