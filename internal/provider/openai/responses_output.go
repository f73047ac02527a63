package openai

import (
	"encoding/json"
	"slices"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

var paragraphBreak = []byte("\n\n")

// output turns the items of a response into one message.
type output struct {
	attempt *apicall.Attempt
	// streamed says that the message under way has had deltas.
	streamed bool
	// breakDue says that a message has ended, so more text starts a paragraph.
	breakDue bool
	// messageDone and reasoningDone say that an item of that type has been read.
	messageDone, reasoningDone bool
	// reasoning waits for the item that follows it.
	reasoning []reasoningItem
	message   itemNotes
	calls     []notedCall
}

type notedCall struct {
	*apicall.Call
	notes itemNotes
}

// outputItem holds the fields that matter of any item.
type outputItem struct {
	reasoningItem
	Phase     string
	CallID    string `json:"call_id"`
	Name      string
	Arguments json.RawMessage
}

func (o *output) text(delta []byte) error {
	if len(delta) == 0 {
		return nil
	}
	if o.breakDue {
		delta = slices.Concat(paragraphBreak, delta)
	}
	o.streamed, o.breakDue = true, false
	return o.attempt.Text(delta)
}

func (o *output) add(raw []byte) error {
	var item outputItem
	if err := json.Unmarshal(raw, &item); err != nil {
		return err
	}
	switch item.Type {
	case "message":
		return o.addMessage(&item)
	case "function_call":
		// The arguments are JSON in a string, or from some servers the JSON itself.
		arguments := []byte(item.Arguments)
		if text, err := jx.DecodeBytes(arguments).StrBytes(); err == nil {
			arguments = text
		}
		call, err := o.attempt.WholeCall(item.CallID, item.Name, arguments)
		o.calls, o.reasoning = append(o.calls, notedCall{call, itemNotes{Reasoning: o.reasoning, ID: item.ID}}), nil
		return err
	case "reasoning":
		o.reasoningDone = true
		// An item with neither would be looked up by its id, and nothing is stored.
		if item.Encrypted != "" || len(item.Content) > 0 {
			item.Summary = append([]json.RawMessage{}, item.Summary...) // it may not be null
			o.reasoning = append(o.reasoning, item.reasoningItem)
		}
	}
	return o.attempt.KeepItem(len(raw))
}

func (o *output) addMessage(item *outputItem) error {
	streamed := o.streamed
	for _, raw := range item.Content {
		var part struct{ Type, Text string }
		if err := json.Unmarshal(raw, &part); err != nil {
			return err
		}
		if part.Type == "refusal" {
			o.attempt.Fail(refused())
		} else if !streamed {
			if err := o.text([]byte(part.Text)); err != nil {
				return err
			}
		}
	}
	o.streamed, o.breakDue, o.message.Phase = false, o.attempt.HasText(), item.Phase
	if !o.messageDone && o.attempt.HasText() {
		o.messageDone, o.message.ID = true, item.ID
		o.message.Reasoning, o.reasoning = o.reasoning, nil
	}
	return nil
}

// finish takes the response's own list of items, for those that had no event, and fills in the Opaque.
func (o *output) finish(list jx.Raw) error {
	if err := o.addMissed(list); err != nil {
		return err
	}
	reasoned := len(o.message.Reasoning) > 0 || slices.ContainsFunc(o.calls, func(call notedCall) bool { return len(call.notes.Reasoning) > 0 })
	// Reasoning is wanted back only beside tool calls.
	if !reasoned || len(o.calls) == 0 {
		if o.message.Phase != "" {
			o.attempt.Opaque = itemNotes{Phase: o.message.Phase}
		}
		return nil
	}
	if o.messageDone {
		o.attempt.Opaque = o.message
	}
	for _, call := range o.calls {
		call.Opaque = call.notes
	}
	return nil
}

func (o *output) addMissed(list jx.Raw) error {
	if list == nil {
		return nil
	}
	callsRead, messageRead, reasoningRead := len(o.calls), o.messageDone, o.reasoningDone
	return jx.DecodeBytes(list).Arr(func(d *jx.Decoder) error {
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		switch kind := textField(raw, "type"); {
		case kind == "function_call" && callsRead > 0:
			callsRead--
		case kind == "function_call", kind == "message" && !messageRead, kind == "reasoning" && !reasoningRead:
			return o.add(raw)
		}
		return nil
	})
}

// textField returns a field of an object, or "" if there is no such text.
func textField(object jx.Raw, name string) (text string) {
	_ = jx.DecodeBytes(object).ObjBytes(func(d *jx.Decoder, key []byte) (err error) { // an error leaves it empty
		if string(key) != name {
			return d.Skip()
		}
		text, err = d.Str()
		return err
	})
	return text
}
