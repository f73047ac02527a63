package knowledge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/tools/builtin"
)

const (
	defaultLimit  = 5
	maxLimit      = 20
	maxQueryBytes = 8000
	// maxLabels is the most that Bedrock takes in one group.
	maxLabels = 5
	// maxReplyBytes bounds a reply from an embedder or a store.
	maxReplyBytes = 8 << 20

	firstIndexPause = time.Second
	maxIndexPause   = 5 * time.Minute

	searchSchema = `{"type":"object","properties":{"query":{"type":"string","description":"What to look for, in plain words."},` +
		`"limit":{"type":"integer","minimum":1,"maximum":20,"description":"The most results to return. The default is 5."},` +
		`"min_score":{"type":"number","description":"Leaves out results that score less. Omit it unless a search gave poor matches."},` +
		`"label_filters":{"type":"array","maxItems":5,"description":"Searches only entries whose metadata has all these values.",` +
		`"items":{"type":"object","properties":{"key":{"type":"string"},"value":{"type":"string",` +
		`"description":"5 and true are a number and a boolean. For such a text, put it in double quotes."}},"required":["key","value"]}}},"required":["query"]}`
)

// Store is one vector store of one agent.
type Store struct {
	cfg     config.VectorStore
	backend backend
	logger  *slog.Logger
}

type backend interface {
	// search returns the best matches first. An error that the model may hear of is a *content.Failure.
	search(ctx context.Context, q query) ([]match, error)
}

type query struct {
	Text  string `json:"query"`
	Limit int    `json:"limit"`
	// MinScore is 0 for none.
	MinScore float64 `json:"min_score"`
	Labels   []label `json:"label_filters"`
}

type label struct {
	Key   string     `json:"key"`
	Value labelValue `json:"value"`
}

// labelValue is text, though a model may write a number or a boolean without its quotes.
type labelValue string

func (v *labelValue) UnmarshalJSON(data []byte) error {
	*v = labelValue(data)
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(v))
	}
	return nil
}

// typed reads the value as a JSON string, number or boolean where it is one.
func (v labelValue) typed() any {
	var whole *int64
	if json.Unmarshal([]byte(v), &whole) == nil && whole != nil {
		return *whole
	}
	var value any
	_ = json.Unmarshal([]byte(v), &value) // text that is not JSON leaves it nil
	switch value.(type) {
	case string, float64, bool:
		return value
	}
	return string(v)
}

type match struct {
	Content  string         `json:"content"`
	Score    float64        `json:"score"`
	Source   string         `json:"source"`
	Metadata map[string]any `json:"metadata,omitempty"`
}

// Source offers vector_search_<name>.
func (s *Store) Source() tools.Source {
	name := "vector_search_" + s.cfg.Name
	description := fmt.Sprintf("Search %q for passages by meaning. Each result names its source. %s", s.cfg.Name, s.cfg.ContextPrefix)
	return builtin.Source(name, s.charging(builtin.Tool(name, strings.TrimSpace(description), searchSchema, s.call)))
}

func (s *Store) call(ctx context.Context, q query) (string, error) {
	switch {
	case strings.TrimSpace(q.Text) == "" || len(q.Text) > maxQueryBytes:
		return "", fmt.Errorf(`the argument "query" must be text of 1 to %d bytes`, maxQueryBytes)
	case q.Limit < 0 || q.Limit > maxLimit:
		return "", fmt.Errorf(`the argument "limit" must be from 1 to %d`, maxLimit)
	case len(q.Labels) > maxLabels:
		return "", fmt.Errorf(`the argument "label_filters" takes at most %d filters`, maxLabels)
	}
	for _, filter := range q.Labels {
		if filter.Key == "" {
			return "", errors.New(`each of "label_filters" needs a key`)
		}
	}
	q.Limit = cmp.Or(q.Limit, defaultLimit)
	matches, failure := s.search(ctx, q)
	if failure != nil {
		if ctx.Err() == nil {
			s.logger.WarnContext(ctx, "a search failed", "error", failure)
		}
		return "", errors.New(failure.Reason)
	}
	for i := range matches {
		matches[i].Score = math.Round(matches[i].Score*1e4) / 1e4
	}
	return builtin.JSON(struct {
		Context    string  `json:"context,omitempty"`
		Query      string  `json:"query"`
		TotalFound int     `json:"total_found"`
		Results    []match `json:"results"`
	}{s.cfg.ContextPrefix, q.Text, len(matches), append([]match{}, matches...)})
}

func (s *Store) search(ctx context.Context, q query) ([]match, *content.Failure) {
	ctx, stop := context.WithTimeout(ctx, s.cfg.Timeout)
	defer stop()
	matches, err := s.backend.search(ctx, q)
	switch failure, explained := errors.AsType[*content.Failure](err); {
	case err == nil:
		return matches, nil
	case explained && (ctx.Err() == nil || errors.Is(err, errIndexing)):
		return nil, failure
	case ctx.Err() != nil:
		return nil, &content.Failure{Reason: fmt.Sprintf("The search did not finish within %s.", s.cfg.Timeout), Cause: err}
	}
	return nil, &content.Failure{Reason: "The search failed.", Cause: err}
}

// Index embeds what a folder's store still lacks, so that no search has to. It logs each failure and tries
// again, until it is done or ctx ends.
func (s *Store) Index(ctx context.Context) {
	folder, isFolder := s.backend.(*folderStore)
	if !isFolder {
		return
	}
	ctx, counted := withTally(ctx, forDocuments)
	total := 0
	for pause := firstIndexPause; ; pause = min(2*pause, maxIndexPause) {
		embedded, err := folder.index.complete(ctx, folder.embedder, folder.passages, 0)
		total += embedded
		if err == nil || ctx.Err() != nil {
			break
		}
		s.logger.Warn("indexing failed and will be tried again", "pause", pause, "error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
	if used := s.usage(counted); used != nil && ctx.Err() == nil {
		s.logger.Info("indexed", "passages", len(folder.passages), "embedded", total, "input_tokens", used.Input, "usd", used.USD)
	}
}

// Check shows that a search would work, and says what the store is. It does not index a folder.
func (s *Store) Check(ctx context.Context) (string, error) {
	const probe = "test"
	found := "reached"
	var err error
	if folder, isFolder := s.backend.(*folderStore); isFolder {
		ctx, stop := context.WithTimeout(ctx, s.cfg.Timeout)
		defer stop()
		found = fmt.Sprintf("%d passages", len(folder.passages))
		if len(folder.passages) > 0 {
			err = folder.check(ctx, probe)
		}
	} else if _, failure := s.search(ctx, query{Text: probe, Limit: 1}); failure != nil {
		err = failure
	}
	if err != nil {
		return "", fmt.Errorf("vector store %q: %w", s.cfg.Name, err)
	}
	return fmt.Sprintf("vector store %s: %s", s.cfg.Name, found), nil
}
