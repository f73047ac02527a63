package knowledge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
)

const (
	// batchSize is the most that every common server takes in one request.
	batchSize = 32
	// minHalvedBytes is so short that a refusal of it cannot be about its length.
	minHalvedBytes = 64
)

// purpose is what a text is embedded for, in Cohere's words.
type purpose string

const (
	forQuery     purpose = "search_query"
	forDocuments purpose = "search_document"
)

// attempts is higher for documents, which nobody may be waiting for and which run into rate limits.
var attempts = map[purpose]uint{forQuery: 3, forDocuments: 10}

// embedder turns texts into vectors.
type embedder struct {
	// request asks the provider once. A refusal is a *refusal. tokens is 0 if the provider reports none.
	request   func(ctx context.Context, texts []string, use purpose) (vectors [][]float32, tokens int64, err error)
	batchSize int
	// timeout bounds each request.
	timeout time.Duration
}

func newEmbedder(ctx context.Context, cfg config.VectorStore, client *http.Client) (e *embedder, err error) {
	if cfg.Embedder.Provider == config.ProviderBedrock {
		e, err = newBedrockEmbedder(ctx, cfg.Embedder, client)
	} else {
		e, err = newOpenAIEmbedder(cfg.Embedder, client)
	}
	if err != nil {
		return nil, fmt.Errorf("embedding_model: %w", err)
	}
	e.timeout = cfg.Timeout
	return e, nil
}

func (e *embedder) query(ctx context.Context, text string) ([]float32, error) {
	vectors, err := e.embed(ctx, []string{text}, forQuery)
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

// embed returns a vector for each text. No server states its limit beforehand, so what is refused as too
// long is halved: first the batch, and then a text, whose vector is the mean of its halves'.
func (e *embedder) embed(ctx context.Context, texts []string, use purpose) ([][]float32, error) {
	vectors, err := e.requestWithRetries(ctx, texts, use)
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		return vectors, nil
	case refused == nil || !refused.tooLong() || len(texts) == 1 && len(texts[0]) < minHalvedBytes:
		return nil, explain("The embedding model", err)
	case len(texts) > 1:
		return e.embedApart(ctx, texts[:len(texts)/2], texts[len(texts)/2:], use)
	}
	middle := cutPoint(texts[0], len(texts[0])*2/3)
	halves, err := e.embedApart(ctx, []string{texts[0][:middle]}, []string{texts[0][middle:]}, use)
	if err != nil {
		return nil, err
	}
	for i := range min(len(halves[0]), len(halves[1])) {
		halves[0][i] = (halves[0][i] + halves[1][i]) / 2
	}
	return halves[:1], nil
}

func (e *embedder) embedApart(ctx context.Context, first, second []string, use purpose) ([][]float32, error) {
	vectors, err := e.embed(ctx, first, use)
	if err != nil {
		return nil, err
	}
	more, err := e.embed(ctx, second, use)
	if err != nil {
		return nil, err
	}
	return append(vectors, more...), nil
}

func (e *embedder) requestWithRetries(ctx context.Context, texts []string, use purpose) ([][]float32, error) {
	vectors, err := retry(ctx, attempts[use], func() ([][]float32, error) {
		ctx, stop := context.WithTimeout(ctx, e.timeout)
		defer stop()
		vectors, tokens, err := e.request(ctx, texts, use)
		if err == nil {
			countTokens(ctx, texts, use, tokens)
		}
		return vectors, err
	})
	if err != nil {
		return nil, err
	}
	if len(vectors) != len(texts) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return nil, errBadReply
	}
	return vectors, nil
}

var errBadReply = errors.New("the reply does not hold one vector for each text")

// refusal is an HTTP error from an embedder or a knowledge base. Its text holds no secret.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %.500s", r.status, r.text) }

var aboutLength = regexp.MustCompile(`(?i)too (large|long|many input)|context (length|size)|maximum .{0,30}(length|tokens|batch)|max ?length|tokens per request|less than \d+ tokens`)

// tooLong takes 500 too, which is llama.cpp's status for it.
func (r *refusal) tooLong() bool {
	return r.status == http.StatusRequestEntityTooLarge || r.status != http.StatusTooManyRequests && aboutLength.MatchString(r.text)
}

// retry repeats a request while the server says that it is busy or failing.
func retry[T any](ctx context.Context, attempts uint, request func() (T, error)) (T, error) {
	return backoff.Retry(ctx, func() (T, error) {
		reply, err := request()
		refused, _ := errors.AsType[*refusal](err)
		if err == nil || refused != nil && (refused.status == http.StatusTooManyRequests || refused.status >= 500) && !refused.tooLong() {
			return reply, err
		}
		return reply, backoff.Permanent(err)
	}, backoff.WithMaxTries(attempts))
}

// explain words an error for the model, and keeps the server's own words for the log.
func explain(who string, err error) error {
	what := "could not be reached"
	switch refused, _ := errors.AsType[*refusal](err); {
	case errors.Is(err, errBadReply):
		what = "gave a reply that could not be read"
	case errors.Is(err, errNoCredentials):
		what = "needs AWS credentials, and the gateway has none"
	case refused == nil:
	case refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden:
		what = "refused the gateway's credentials"
	case refused.status == http.StatusNotFound:
		what = "was not found"
	case refused.status == http.StatusTooManyRequests:
		what = "is rate limited"
	case refused.status < 500:
		what = "refused the request"
	default:
		what = "failed"
	}
	return &content.Failure{Reason: who + " " + what + ".", Cause: err}
}
