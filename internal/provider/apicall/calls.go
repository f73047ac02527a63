package apicall

import (
	"bytes"
	"encoding/json"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

// Call is a tool call that is still arriving.
type Call struct {
	ID, Name string
	// Opaque is encoded as JSON into the call's Opaque, unless it is nil.
	Opaque any

	arguments []byte
}

// StartCall adds a tool call to the reply.
func (a *Attempt) StartCall(id, name string) (*Call, error) {
	call := &Call{ID: id, Name: name}
	a.calls = append(a.calls, call)
	return call, a.KeepItem(len(id) + len(name))
}

// WholeCall adds a tool call that came in one piece.
func (a *Attempt) WholeCall(id, name string, arguments []byte) (*Call, error) {
	call, err := a.StartCall(id, name)
	if err != nil {
		return nil, err
	}
	return call, a.Arguments(call, arguments)
}

// Arguments extends a call's arguments. It does not hold on to fragment.
func (a *Attempt) Arguments(call *Call, fragment []byte) error {
	call.arguments = append(call.arguments, fragment...)
	return a.Keep(len(fragment))
}

// HasCalls reports whether the reply has a tool call.
func (a *Attempt) HasCalls() bool { return len(a.calls) > 0 }

// finishCalls makes the calls fit to run and to send back: whatever is left in a transcript
// that an API rejects would fail every later request.
func (a *Attempt) finishCalls() []content.Call {
	if len(a.calls) == 0 {
		return nil
	}
	calls := make([]content.Call, len(a.calls))
	seen := make(map[string]bool, len(a.calls))
	for i, draft := range a.calls {
		call := content.Call{ID: draft.ID, Name: usableName(draft.Name, a.request.Tools), Arguments: []byte("{}"), Opaque: encodeOpaque(draft.Opaque)}
		if call.ID == "" || seen[call.ID] {
			call.ID = provider.NewCallID()
		}
		seen[call.ID] = true
		arguments := bytes.TrimSpace(draft.arguments)
		if len(arguments) == 0 {
			// The limit may have struck between the name and the arguments.
			call.Malformed = a.Truncated && i == len(a.calls)-1
		} else if object, found := argumentsIn(arguments); found {
			call.Arguments = bytes.ToValidUTF8(object, []byte("\uFFFD"))
		} else {
			call.Malformed = true
		}
		calls[i] = call
	}
	return calls
}

func encodeOpaque(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	encoded, _ := json.Marshal(value) // it was decoded from JSON, so it encodes
	return encoded
}
