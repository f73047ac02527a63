package textcalls

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

var (
	taggedCall      = regexp.MustCompile(`(?s)<function=([\w-]+)>(.*?)</function>`)
	taggedParameter = regexp.MustCompile(`(?s)<parameter=([^>]+)>(.*?)</parameter>`)
)

// parse reads calls written in Qwen's tags or, failing that, as JSON objects wherever they stand.
func parse(text string, tools []provider.Tool) (calls []content.Call) {
	for _, call := range taggedCall.FindAllStringSubmatch(text, -1) {
		calls = append(calls, content.Call{Name: call[1], Arguments: taggedArguments(call[2], propertiesOf(call[1], tools))})
	}
	if len(calls) > 0 {
		return calls
	}
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return calls
		}
		text = text[start:]
		var written struct {
			Name                  string
			Arguments, Parameters json.RawMessage
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		err := decoder.Decode(&written)
		if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
			text = text[max(syntax.Offset-1, 1):]
			continue
		} else if decoder.InputOffset() == 0 { // the object never ends
			return calls
		}
		text = text[decoder.InputOffset():]
		if written.Arguments == nil {
			written.Arguments = written.Parameters
		}
		if err == nil && len(written.Arguments) > 0 && written.Arguments[0] == '{' {
			calls = append(calls, content.Call{Name: written.Name, Arguments: written.Arguments})
		}
	}
}

type properties map[string]struct{ Type json.RawMessage }

func propertiesOf(name string, tools []provider.Tool) properties {
	var schema struct{ Properties properties }
	for _, tool := range tools {
		if tool.Name == name {
			_ = json.Unmarshal(tool.Schema, &schema) // without types, values are taken as they look
		}
	}
	return schema.Properties
}

// taggedArguments needs the schema because the tags do not tell the text 42 from the number.
func taggedArguments(body string, types properties) json.RawMessage {
	arguments := map[string]any{}
	for _, parameter := range taggedParameter.FindAllStringSubmatch(body, -1) {
		name, value := parameter[1], strings.TrimSuffix(strings.TrimPrefix(parameter[2], "\n"), "\n")
		arguments[name] = value
		if json.Valid([]byte(value)) && !strings.Contains(string(types[name].Type), `"string"`) {
			arguments[name] = json.RawMessage(value)
		}
	}
	encoded, _ := json.Marshal(arguments) // text and valid JSON always marshal
	return encoded
}
