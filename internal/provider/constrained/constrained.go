// Package constrained lets a model answer when its API refuses the schema of the answer. Every API takes only a part
// of JSON Schema, and which part differs from model to model. The caller asks in words and checks the answer anyway.
package constrained

import (
	"context"
	"errors"
	"log/slog"
	"regexp"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

// keptRefusals is how many refused schemas a model remembers.
const keptRefusals = 16

var blamesSchema = regexp.MustCompile(`(?i)schema|grammar|structured|format|output_?config|mime.?type|json.?mode`)

type model struct {
	provider.Model
	logger  *slog.Logger
	refused *lru.Cache[use, bool]
}

// use is a schema in a kind of request, since some APIs refuse one only beside tools.
type use struct {
	schema    string
	withTools bool
}

// For wraps a model.
func For(next provider.Model, logger *slog.Logger) provider.Model {
	refused, _ := lru.New[use, bool](keptRefusals) // fails only for a size below 1
	return &model{Model: next, logger: logger, refused: refused}
}

func (m *model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	if request.Schema == nil {
		return m.Model.Stream(ctx, request, onText)
	}
	return m.streamWithSchema(ctx, request, onText)
}

func (m *model) streamWithSchema(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	key, free := use{string(request.Schema), len(request.Tools) > 0}, *request
	free.Schema = nil
	if refused, _ := m.refused.Get(key); refused {
		return m.Model.Stream(ctx, &free, onText)
	}
	begun := false
	reply, refusal := m.Model.Stream(ctx, request, func(delta string) error {
		begun = true
		return onText(delta)
	})
	if begun || !mayBeForSchema(refusal) {
		return reply, refusal
	}
	reply, err := m.Model.Stream(ctx, &free, onText)
	if err == nil { // only now is it known that the schema was at fault
		m.refused.Add(key, true)
		m.logger.WarnContext(ctx, "the model's server refused the schema of the answer, so it is asked for only in words", "error", refusal)
	}
	return reply, err
}

// mayBeForSchema counts a server's own failure too, which is how llama.cpp and Ollama report some schemas.
func mayBeForSchema(err error) bool {
	failure, known := errors.AsType[*content.Failure](err)
	return known && (failure.Kind == content.Rejected || failure.Kind == content.Unavailable) && failure.Usage.Total() == 0 &&
		failure.Cause != nil && blamesSchema.MatchString(failure.Cause.Error())
}
