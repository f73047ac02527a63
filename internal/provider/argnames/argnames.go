// Package argnames gives aliases to the tool arguments whose names Claude refuses, such as
// "filter[id]". One such name at the top of one schema would otherwise fail every request.
package argnames

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

var accepted = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// For wraps a model. Only the model sees the aliases.
func For(wrapped provider.Model) provider.Model { return &model{Model: wrapped} }

type model struct {
	provider.Model
	// last spares each round of a task the parsing of every schema.
	last atomic.Pointer[table]
}

// table holds the aliases for a list of tools.
type table struct {
	tools              []provider.Tool
	aliases, originals renames
}

// renames maps, for each tool that has any, an argument's name to another.
type renames map[string]map[string]string

func (m *model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	names := m.tableFor(request.Tools)
	if len(names.aliases) == 0 {
		return m.Model.Stream(ctx, request, onText)
	}
	reply, err := m.Model.Stream(ctx, names.aliases.inRequest(request), onText)
	if err == nil {
		reply.Message.Calls = names.originals.inCalls(reply.Message.Calls)
	}
	return reply, err
}

func (m *model) tableFor(tools []provider.Tool) *table {
	sameSchema := func(a, b provider.Tool) bool { return a.Name == b.Name && bytes.Equal(a.Schema, b.Schema) }
	if last := m.last.Load(); last != nil && slices.EqualFunc(last.tools, tools, sameSchema) {
		return last
	}
	names := &table{tools: slices.Clone(tools), aliases: renames{}, originals: renames{}}
	for _, tool := range tools {
		for _, name := range refusedNames(tool.Schema) {
			alias := fmt.Sprintf("%.55s_%08x", provider.ReplaceForbidden(name), crc32.ChecksumIEEE([]byte(name)))
			names.aliases.add(tool.Name, name, alias)
			names.originals.add(tool.Name, alias, name)
		}
	}
	m.last.Store(names)
	return names
}

func refusedNames(schema []byte) (names []string) {
	eachMember(schema, func(keyword string, value jx.Raw) {
		if keyword == "properties" {
			eachMember(value, func(name string, _ jx.Raw) {
				if !accepted.MatchString(name) {
					names = append(names, name)
				}
			})
		}
	})
	return names
}

func (r renames) add(tool, from, to string) {
	if r[tool] == nil {
		r[tool] = map[string]string{}
	}
	r[tool][from] = to
}

func (r renames) of(tool, name string) string {
	if other, renamed := r[tool][name]; renamed {
		return other
	}
	return name
}

func (r renames) inRequest(request *provider.Request) *provider.Request {
	renamed := *request
	renamed.Tools, renamed.Messages = slices.Clone(request.Tools), slices.Clone(request.Messages)
	for i, tool := range renamed.Tools {
		renamed.Tools[i].Schema = r.inSchema(tool.Name, tool.Schema)
	}
	for i, message := range renamed.Messages {
		renamed.Messages[i].Calls = r.inCalls(message.Calls)
	}
	return &renamed
}

func (r renames) inSchema(tool string, schema []byte) []byte {
	return rewrite(schema, func(keyword string, value []byte) (string, []byte) {
		var required []string
		if keyword == "properties" {
			value = r.inKeys(tool, value)
		} else if keyword == "required" && json.Unmarshal(value, &required) == nil {
			for i, name := range required {
				required[i] = r.of(tool, name)
			}
			value, _ = json.Marshal(required) // strings always encode
		}
		return keyword, value
	})
}

func (r renames) inCalls(calls []content.Call) []content.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		calls[i].Arguments = r.inKeys(call.Name, call.Arguments)
	}
	return calls
}

func (r renames) inKeys(tool string, object []byte) []byte {
	return rewrite(object, func(name string, value []byte) (string, []byte) { return r.of(tool, name), value })
}

// rewrite keeps the members in their order.
func rewrite(object []byte, change func(name string, value []byte) (string, []byte)) []byte {
	var e jx.Encoder
	e.ObjStart()
	eachMember(object, func(name string, value jx.Raw) {
		name, value = change(name, value)
		e.FieldStart(name)
		e.Raw(value)
	})
	e.ObjEnd()
	return e.Bytes()
}

func eachMember(object []byte, visit func(name string, value jx.Raw)) {
	// The contract makes schemas, their properties and arguments valid objects.
	_ = jx.DecodeBytes(object).Obj(func(d *jx.Decoder, name string) error {
		value, err := d.Raw()
		visit(name, value)
		return err
	})
}
