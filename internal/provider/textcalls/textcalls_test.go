package textcalls_test

import (
	"slices"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/demo"
	"github.com/aura-gateway/aura/internal/provider/textcalls"
)

func TestWrittenCalls(t *testing.T) {
	tools := []provider.Tool{{Name: "find", Schema: []byte(`{"properties":{"id":{"type":["string","null"]},"n":{"type":"integer"}}}`)}}
	const call = `{"name":"find","arguments":{"n":1}}`
	for written, want := range map[string]struct {
		text  string
		calls []string
	}{
		call: {"", []string{`{"n":1}`}},
		`Let me look. <tool_call>` + call + `</tool_call>`:                      {"Let me look. ", []string{`{"n":1}`}},
		"```json\n[" + call + `, {"name": "find", "parameters": {}}]` + "\n```": {"", []string{`{"n":1}`, `{}`}},
		`{oops} ` + call: {"", []string{`{"n":1}`}},
		"<function=find>\n<parameter=id>\n42\n</parameter><parameter=n>2</parameter></function>": {"", []string{`{"id":"42","n":2}`}},
		`Use {"name":"other","arguments":{}} there`:                                              {text: `Use {"name":"other","arguments":{}} there`},
		`A tool: {"name":"find"} and {"name":5} {"a":`:                                           {text: `A tool: {"name":"find"} and {"name":5} {"a":`},
		"plain words": {text: "plain words"},
	} {
		var shown string
		request := &provider.Request{Tools: tools, Messages: []content.Message{{Role: content.User, Text: written}}}
		reply, err := textcalls.Model{Model: demo.Model{}}.Stream(t.Context(), request, func(delta string) error {
			shown += delta
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		var calls []string
		for _, found := range reply.Message.Calls {
			calls = append(calls, string(found.Arguments))
		}
		if shown != want.text || reply.Message.Text != want.text || !slices.Equal(calls, want.calls) {
			t.Errorf("%q showed %q, kept %q and called %q; want %+v", written, shown, reply.Message.Text, calls, want)
		}
	}
}
