package wire

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// open starts an object, with the kind that 0.3 requires.
func (w *Writer) open(kind string) {
	w.ObjStart()
	if w.Dialect == V03 {
		w.RequiredText("kind", kind)
	}
}

// Message writes a message.
func (w *Writer) Message(message *a2a.Message) {
	w.open("message")
	w.RequiredText("messageId", message.ID)
	w.TextField("contextId", message.ContextID)
	w.TextField("taskId", string(message.TaskID))
	w.RequiredText("role", roles.spell(w.Dialect, string(message.Role)))
	w.Key("parts")
	w.Parts(message.Parts)
	w.MapField("metadata", message.Metadata)
	w.StringsField("extensions", message.Extensions)
	optionalArray(w, "referenceTaskIds", message.ReferenceTasks, func(w *Writer, id a2a.TaskID) { w.Text(string(id)) })
	w.ObjEnd()
}

// Artifact writes an artifact.
func (w *Writer) Artifact(artifact *a2a.Artifact) {
	w.ObjStart()
	w.RequiredText("artifactId", string(artifact.ID))
	w.TextField("name", artifact.Name)
	w.TextField("description", artifact.Description)
	w.Key("parts")
	w.Parts(artifact.Parts)
	w.MapField("metadata", artifact.Metadata)
	w.StringsField("extensions", artifact.Extensions)
	w.ObjEnd()
}

// Parts writes an array of parts.
func (w *Writer) Parts(parts a2a.ContentParts) {
	if w.Dialect == V03 {
		Array(w, parts, (*Writer).legacyPart)
	} else {
		Array(w, parts, (*Writer).part)
	}
}

func (w *Writer) part(part *a2a.Part) {
	w.ObjStart()
	switch content := part.Content.(type) {
	case a2a.Text:
		w.RequiredText("text", string(content))
	case a2a.Raw:
		w.bytesField("raw", content)
	case a2a.URL:
		w.RequiredText("url", string(content))
	default:
		w.Key("data")
		w.Any(part.Data())
	}
	w.TextField("filename", part.Filename)
	w.TextField("mediaType", part.MediaType)
	w.MapField("metadata", part.Metadata)
	w.ObjEnd()
}

func (w *Writer) bytesField(name string, content []byte) {
	w.Key(name)
	w.Buf = append(w.Buf, '"')
	for piece := range slices.Chunk(content, spillBytes/4*3) { // only the last needs padding
		w.spillIfLong()
		w.Buf = base64.StdEncoding.AppendEncode(w.Buf, piece)
	}
	w.Buf = append(w.Buf, '"')
}

func (w *Writer) legacyPart(part *a2a.Part) {
	metadata := part.Metadata
	switch content := part.Content.(type) {
	case a2a.Text:
		w.open("text")
		w.RequiredText("text", string(content))
	case a2a.Raw, a2a.URL:
		w.open("file")
		w.Key("file")
		w.ObjStart()
		if url, linked := content.(a2a.URL); linked {
			w.RequiredText("uri", string(url))
		} else {
			w.bytesField("bytes", part.Raw())
		}
		w.TextField("name", part.Filename)
		w.TextField("mimeType", part.MediaType)
		w.ObjEnd()
	default:
		w.open("data")
		w.Key("data")
		data := part.Data()
		if !isObject(data) {
			data, metadata = map[string]any{"value": data}, map[string]any{wrappedDataFlag: true}
			maps.Copy(metadata, part.Metadata)
		}
		w.Any(data)
	}
	w.MapField("metadata", metadata)
	w.ObjEnd()
}

func isObject(value any) bool {
	switch value.(type) {
	case map[string]any:
		return true
	case []any, string:
		return false
	}
	var w Writer // an agent written in Go may give a value of any type
	w.Any(value)
	return w.Buf[0] == '{'
}
