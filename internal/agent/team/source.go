package team

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// sourceName is one that no server in an agent file is likely to have.
const sourceName = "(team)"

// builtIn is the source of a team's own tools.
type builtIn []*tools.Tool

func (builtIn) Name() string               { return sourceName }
func (builtIn) ForwardedHeaders() []string { return nil }

func (b builtIn) Tools(context.Context, *task.Request) ([]*tools.Tool, error) { return b, nil }

type supervisor = func(context.Context, tools.Invocation, tools.Parent) ([]task.Spawn, *tools.Result, error)

// lookUp makes a tool of a function that changes nothing. It runs through Supervise, and starts no children. So no
// step has to be stored before it, and a crash never leaves it in doubt.
func lookUp[Arguments any](find func(context.Context, Arguments, *task.Request, tools.Parent) (any, error)) supervisor {
	return func(ctx context.Context, invocation tools.Invocation, parent tools.Parent) ([]task.Spawn, *tools.Result, error) {
		var arguments Arguments
		if err := decodeArguments(invocation.Arguments, &arguments); err != nil {
			return nil, refusal(err), nil
		}
		found, err := find(ctx, arguments, invocation.Request, parent)
		return nil, &tools.Result{Text: encode(found)}, err
	}
}

// refusal tells a model what is wrong with its call.
func refusal(problem error) *tools.Result {
	return &tools.Result{Text: "The call was refused: " + problem.Error() + ".", IsError: true}
}

// encode writes JSON for a model, to which escaped HTML is only noise.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // our own values, or ones that were decoded from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

// looseText is a string argument for which models also send JSON of other types. That is kept as its text.
type looseText string

func (t *looseText) UnmarshalJSON(encoded []byte) error {
	if json.Unmarshal(encoded, (*string)(t)) != nil {
		*t = looseText(encoded)
	}
	return nil
}
