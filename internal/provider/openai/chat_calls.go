package openai

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// fields are JSON members that the server sent and wants back unchanged.
type fields map[string]json.RawMessage

// callDelta is one entry of a chunk's tool_calls.
type callDelta struct {
	index     int
	indexed   bool
	id, name  string
	arguments []byte
	extra     fields
}

// calls sorts deltas into calls. Servers differ: some give every call index 0, some give no
// index, some no id or a new one for each delta, and some repeat the id and name on every delta.
type calls struct {
	byIndex map[int]*apicall.Call
	byID    map[string]*apicall.Call
	last    *apicall.Call
}

func (c *calls) read(d *jx.Decoder, attempt *apicall.Attempt) error {
	var delta callDelta
	if err := d.ObjBytes(delta.field); err != nil {
		return err
	}
	call, err := c.place(&delta, attempt)
	if err != nil {
		return err
	}
	if call.Name == "" || continuesName(call, &delta, attempt) {
		call.Name += delta.name
		if err := attempt.Keep(len(delta.name)); err != nil {
			return err
		}
	}
	for key, value := range delta.extra {
		if err := attempt.Keep(len(key) + len(value)); err != nil {
			return err
		}
	}
	if kept, ok := call.Opaque.(fields); ok {
		maps.Copy(kept, delta.extra)
	} else if delta.extra != nil {
		call.Opaque = delta.extra
	}
	return attempt.Arguments(call, delta.arguments)
}

// place returns the call that a delta continues or starts.
func (c *calls) place(delta *callDelta, attempt *apicall.Attempt) (*apicall.Call, error) {
	if c.last == nil {
		c.byIndex, c.byID = map[int]*apicall.Call{}, map[string]*apicall.Call{}
	}
	call := c.last
	if delta.indexed {
		call = c.byIndex[delta.index]
	}
	switch {
	case call == nil:
		// A thought signature can come in a delta of its own, under a new index.
		if delta.id == "" && delta.name == "" && len(delta.arguments) == 0 {
			call = c.last
		}
	case delta.id == "" || delta.id == call.ID:
		if delta.name != "" && call.Name != "" && delta.name != call.Name && !continuesName(call, delta, attempt) {
			call = nil
		}
	case call.ID == "" && delta.name == "":
		call.ID, c.byID[delta.id] = delta.id, call
		if err := attempt.Keep(len(delta.id)); err != nil {
			return nil, err
		}
	case c.byID[delta.id] != nil || delta.name != "" || len(delta.arguments) == 0:
		call = c.byID[delta.id]
	}
	if call == nil {
		var err error
		call, err = attempt.StartCall(delta.id, "")
		if err != nil {
			return nil, err
		}
		c.byID[delta.id] = call
		c.byIndex[delta.index] = call
	} else if c.byIndex[delta.index] != nil && delta.indexed {
		c.byIndex[delta.index] = call
	}
	c.last = call
	return call, nil
}

// continuesName reports whether a delta holds the next piece of a name, as opposed to another name.
func continuesName(call *apicall.Call, delta *callDelta, attempt *apicall.Attempt) bool {
	return delta.name != "" && !call.HasArguments() && !attempt.Offers(call.Name) && attempt.OffersPrefix(call.Name+delta.name)
}

func (c *callDelta) field(d *jx.Decoder, key []byte) (err error) {
	if d.Next() == jx.Null {
		return d.Null()
	}
	switch string(key) {
	case "index":
		c.indexed = true
		c.index, err = d.Int()
	case "id":
		c.id, err = d.Str()
	case "function":
		err = d.ObjBytes(c.functionField)
	case "type":
		err = d.Skip()
	default:
		if c.extra == nil {
			c.extra = fields{}
		}
		c.extra[string(key)], err = readRaw(d)
	}
	return err
}

func (c *callDelta) functionField(d *jx.Decoder, key []byte) (err error) {
	switch kind := d.Next(); {
	case string(key) == "name" && kind == jx.String:
		c.name, err = d.Str()
	case string(key) == "arguments" && kind == jx.String:
		c.arguments, err = d.StrBytes()
	case string(key) == "arguments" && kind != jx.Null:
		// Some compatible servers send the object itself.
		c.arguments, err = d.Raw()
	default:
		err = d.Skip()
	}
	return err
}

func readRaw(d *jx.Decoder) (json.RawMessage, error) {
	value, err := d.Raw()
	return bytes.Clone(value), err
}
