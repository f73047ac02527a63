package chat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/wire"
)

var roles = []string{"user", "assistant", "system", "developer", "tool"}

// message is one of a request's messages.
type message struct {
	role, text string
	files      a2a.ContentParts
	// unreadable is the error of a part that no agent could take. It fails only the request whose newest message has it.
	unreadable error
	calls      []content.Call
	// answers is the id of the call that a tool's message is the result of.
	answers string
}

func (q *Request) readMessage(r *wire.Reader) (m message) {
	var speaker, declined string
	r.Object(func(key []byte) {
		switch string(key) {
		case "role":
			m.role = r.Str()
		case "content":
			q.readContent(r, &m)
		case "refusal":
			declined = r.Str()
		case "name":
			speaker = r.Str()
		case "tool_calls":
			r.Array(func() { m.calls = append(m.calls, readCall(r)) })
		case "tool_call_id":
			m.answers = r.Str()
		case "function_call", "audio":
			r.Failf("a message with %s is not supported", key)
		default:
			r.Skip()
		}
	})
	switch {
	case !slices.Contains(roles, m.role):
		r.Failf("each message needs a role, one of %s; got %.32q", strings.Join(roles, ", "), m.role)
	case m.role != "user" && (len(m.files) > 0 || m.unreadable != nil):
		r.Failf("only a user's message can have content other than text")
	}
	m.text += declined
	switch {
	case speaker == "" || m.role == "tool": // a result is known by its call
	case m.role == "assistant": // a model would copy the mark into its own answers
		q.ignore("assistant.name")
	case m.role == "user" || strings.TrimSpace(m.text) != "":
		m.text = fmt.Sprintf("[From %.64q]\n%s", speaker, m.text)
	}
	return m
}

func (q *Request) readContent(r *wire.Reader, m *message) {
	if r.Next() != jx.Array {
		m.text = r.Str()
		return
	}
	var texts []string
	r.Array(func() {
		switch text, file, err := q.readPart(r); {
		case err != nil:
			m.unreadable = err
		case file != nil:
			m.files = append(m.files, file)
		default:
			texts = append(texts, text)
		}
	})
	m.text = strings.Join(texts, "\n")
}

func readCall(r *wire.Reader) content.Call {
	call := content.Call{Arguments: json.RawMessage("{}")}
	r.Object(func(key []byte) {
		switch string(key) {
		case "id":
			call.ID = r.Str()
		case "function":
			tool, arguments := readFunction(r)
			call.Name = provider.ReplaceForbidden(tool.Name)
			call.Name = call.Name[:min(len(call.Name), provider.MaxNameLength)]
			// A client keeps a call that another model botched, and most APIs refuse one.
			arguments = strings.TrimSpace(arguments)
			if strings.HasPrefix(arguments, "{") && json.Valid([]byte(arguments)) {
				call.Arguments = json.RawMessage(arguments)
			}
		default:
			r.Skip()
		}
	})
	if call.ID == "" || call.Name == "" {
		r.Failf("each of tool_calls needs an id and a function with a name")
	}
	return call
}
