package wire

import (
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"
)

// Message reads a message. It checks types and parts, not which fields are required.
func (r *Reader) Message() *a2a.Message {
	message := &a2a.Message{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "messageId", "message_id":
			message.ID = r.Str()
		case "contextId", "context_id":
			message.ContextID = r.Str()
		case "taskId", "task_id":
			message.TaskID = a2a.TaskID(r.Str())
		case "role":
			message.Role = a2a.MessageRole(r.enum(roles))
		case "parts":
			message.Parts = r.parts()
		case "metadata":
			message.Metadata = r.Map()
		case "extensions":
			message.Extensions = r.Strings()
		case "referenceTaskIds", "reference_task_ids":
			message.ReferenceTasks = readStrings[a2a.TaskID](r)
		default:
			r.Skip()
		}
	})
	return message
}

// Artifact reads an artifact.
func (r *Reader) Artifact() *a2a.Artifact {
	artifact := &a2a.Artifact{}
	r.Object(func(key []byte) {
		switch string(key) {
		case "artifactId", "artifact_id":
			artifact.ID = a2a.ArtifactID(r.Str())
		case "name":
			artifact.Name = r.Str()
		case "description":
			artifact.Description = r.Str()
		case "parts":
			artifact.Parts = r.parts()
		case "metadata":
			artifact.Metadata = r.Map()
		case "extensions":
			artifact.Extensions = r.Strings()
		default:
			r.Skip()
		}
	})
	return artifact
}

func (r *Reader) parts() (parts a2a.ContentParts) {
	r.Array(func() {
		switch {
		case r.Next() != jx.Object:
			r.Failf("each part must be an object")
		case r.dialect == V03:
			parts = append(parts, r.legacyPart())
		default:
			parts = append(parts, r.part())
		}
	})
	return parts
}

func (r *Reader) part() *a2a.Part {
	part, contents, nullData := &a2a.Part{}, 0, false
	set := func(content a2a.PartContent) { part.Content, contents = content, contents+1 }
	r.members(true, func(key []byte) {
		if r.Next() == jx.Null {
			nullData = nullData || string(key) == "data"
			r.Skip()
			return
		}
		switch string(key) {
		case "text":
			set(a2a.Text(r.Str()))
		case "raw":
			set(a2a.Raw(r.base64()))
		case "url":
			set(a2a.URL(r.Str()))
		case "data":
			set(a2a.Data{Value: r.Any()})
		case "filename":
			part.Filename = r.Str()
		case "mediaType", "media_type":
			part.MediaType = r.Str()
		case "metadata":
			part.Metadata = r.Map()
		default:
			r.Skip()
		}
	})
	// Null is a value that data can hold, but beside other content it only means unset.
	if contents == 0 && nullData {
		set(a2a.Data{})
	}
	if contents != 1 {
		r.Failf("a part must hold exactly one of text, raw, url and data")
	}
	return part
}

func (r *Reader) legacyPart() *a2a.Part {
	part, kind, heldKind, contents := &a2a.Part{}, "", "", 0
	set := func(kind string, content a2a.PartContent) {
		part.Content, heldKind, contents = content, kind, contents+1
	}
	r.Object(func(key []byte) {
		switch string(key) {
		case "kind":
			kind = r.Str()
		case "text":
			set("text", a2a.Text(r.Str()))
		case "data":
			set("data", a2a.Data{Value: r.Map()})
		case "file":
			r.Object(func(key []byte) {
				switch string(key) {
				case "bytes":
					set("file", a2a.Raw(r.base64()))
				case "uri":
					set("file", a2a.URL(r.Str()))
				case "name":
					part.Filename = r.Str()
				case "mimeType", "mime_type":
					part.MediaType = r.Str()
				default:
					r.Skip()
				}
			})
		case "metadata":
			part.Metadata = r.Map()
		default:
			r.Skip()
		}
	})
	if contents != 1 || kind != heldKind {
		r.Failf(`a part must have a "kind" of text, file or data, and exactly that content`)
	}
	if data, ok := part.Data().(map[string]any); ok && part.Metadata[wrappedDataFlag] == true {
		part.Content = a2a.Data{Value: data["value"]}
		delete(part.Metadata, wrappedDataFlag)
	}
	return part
}
