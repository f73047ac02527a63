package apicall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

// Call is a tool call that is still arriving.
type Call struct {
	ID, Name string
	// Opaque is encoded as JSON into the call's Opaque, unless it is nil.
	Opaque any

	arguments []byte
	// firstEnd and lastStart are where the first fragment of the arguments ends and the last begins.
	firstEnd, lastStart int
}

// HasArguments reports whether any of the arguments have come.
func (c *Call) HasArguments() bool { return len(c.arguments) > 0 }

// Offers reports whether the request has a tool of this name.
func (a *Attempt) Offers(name string) bool {
	return slices.ContainsFunc(a.request.Tools, func(tool provider.Tool) bool { return tool.Name == name })
}

// OffersPrefix reports whether the request has a tool whose name starts so.
func (a *Attempt) OffersPrefix(start string) bool {
	return slices.ContainsFunc(a.request.Tools, func(tool provider.Tool) bool { return strings.HasPrefix(tool.Name, start) })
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
	if len(fragment) > 0 {
		call.firstEnd, call.lastStart = cmp.Or(call.firstEnd, len(fragment)), len(call.arguments)
		call.arguments = append(call.arguments, fragment...)
	}
	return a.Keep(len(fragment))
}

// HasCalls reports whether the reply has a tool call.
func (a *Attempt) HasCalls() bool { return len(a.calls) > 0 }

// finishCalls makes the calls fit to run and to send back: whatever is left in a transcript
// that an API rejects would fail every later request.
func (a *Attempt) finishCalls() (calls []content.Call) {
	seen := make(map[string]bool, len(a.calls))
	for i, draft := range a.calls {
		call := content.Call{ID: draft.ID, Name: a.usableName(draft.Name), Opaque: encodeOpaque(draft.Opaque)}
		objects := draft.objects(a.Truncated && i == len(a.calls)-1)
		if len(objects) == 0 {
			objects, call.Malformed = [][]byte{noArguments()}, true
		}
		for _, object := range objects {
			if call.ID == "" || seen[call.ID] {
				call.ID = provider.NewCallID()
			}
			seen[call.ID] = true
			call.Arguments = bytes.ToValidUTF8(object, []byte("\uFFFD"))
			calls = append(calls, call)
			call.Opaque = nil
		}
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
