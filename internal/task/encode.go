package task

import (
	"bytes"
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/wire"
)

// A stored log is lines of JSON, each an object whose first member is named for the entry's kind.
// docs/stored-format.md describes them. Members and kinds are only ever added, and a new kind must not move
// the position, because the previous release passes over it.

// Mark is how much of a log has been encoded. The zero Mark is the start.
type Mark struct {
	entries int
	// end tells how much of the last of those entries was there, since text may have grown since.
	end       int64
	stepBytes int
}

// Mark is the mark after everything now in the log.
func (l *Log) Mark() Mark {
	return Mark{entries: len(l.entries), end: l.end, stepBytes: len(l.steps.encoded)}
}

// Encode returns a chunk with the entries after the mark and then, if it is not nil, a status that
// the log does not have yet.
func (l *Log) Encode(from Mark, then *Status) []byte {
	w := wire.GetWriter(wire.V1)
	defer w.Release()
	if from.entries > 0 {
		if entry := l.entries[from.entries-1]; entry.End > from.end {
			entry.Text, entry.Fresh = entry.Text[len(entry.Text)-int(entry.End-from.end):], false
			encodeEntry(w, &entry)
		}
	}
	for i := from.entries; i < len(l.entries); i++ {
		encodeEntry(w, &l.entries[i])
	}
	if then != nil {
		encodeEntry(w, &Entry{Kind: KindStatus, Status: then})
	}
	return bytes.Clone(w.Buf)
}

func encodeEntry(w *wire.Writer, entry *Entry) {
	if line := entry.replacedPlan(); line != nil {
		w.Raw(bytes.TrimSpace(line))
		w.RawStr("\n")
		return
	}
	if entry.Kind == KindUnknown {
		w.RawStr(entry.Text + "\n")
		return
	}
	w.ObjStart()
	switch entry.Kind {
	case KindLease:
		// A release that reads only format 1 wants a number here, so it refuses the log and cannot act on half of it.
		w.Key("lease")
		w.ObjStart()
		w.IntField("token", int64(entry.Token))
		w.ObjEnd()
	case KindPrompt:
		w.Key("prompt")
		encodePrompt(w, entry.Prompt)
	case KindStatus:
		w.Key("status")
		w.StatusUpdate(&a2a.TaskStatusUpdateEvent{Status: entry.Status.TaskStatus, Metadata: entry.Status.Metadata}, false)
		w.TextField("interruption", string(entry.Status.Interruption))
	case KindArtifact:
		w.Key("artifact")
		w.ArtifactUpdate(entry.Artifact)
	case KindText:
		w.Key("text")
		w.ObjStart()
		w.RequiredText("artifactId", string(entry.ArtifactID))
		w.TextField("name", entry.Name)
		w.Flag("fresh", entry.Fresh)
		w.RequiredText("text", entry.Text)
		w.ObjEnd()
	}
	w.RawStr("}\n")
}

func encodePrompt(w *wire.Writer, prompt *Prompt) {
	w.ObjStart()
	w.RequiredText("contextId", prompt.ContextID)
	w.TextField("agent", prompt.Agent)
	w.IntField("at", prompt.At.UnixMilli())
	w.Key("message")
	w.Message(prompt.Message)
	w.MapField("metadata", prompt.Metadata)
	w.StringsField("acceptedOutputModes", prompt.AcceptedOutputModes)
	if prompt.Hops > 0 {
		w.IntField("hops", int64(prompt.Hops))
	}
	if len(prompt.Files) > 0 {
		files, _ := json.Marshal(prompt.Files) // they hold only text and integers
		w.Key("files")
		w.Raw(files)
	}
	w.TextField("outputSchema", prompt.OutputSchema)
	w.Flag("unattended", prompt.Unattended)
	w.Flag("pinned", prompt.Pinned)
	w.TextField("sealed", prompt.Sealed)
	if prompt.Parent != nil {
		parent, _ := json.Marshal(prompt.Parent) // it holds only text and finite numbers
		w.Key("parent")
		w.Raw(parent)
	}
	w.ObjEnd()
}
