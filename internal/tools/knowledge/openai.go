package knowledge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/redact"
)

// openAIEmbedder speaks OpenAI's embeddings API, which llama.cpp, Ollama and vLLM have too.
type openAIEmbedder struct {
	client   *http.Client
	address  string
	header   http.Header
	model    string
	redactor *redact.Redactor
}

func newOpenAIEmbedder(cfg config.Embedder, client *http.Client) (*embedder, error) {
	base, err := url.Parse(cmp.Or(cfg.BaseURL, "https://api.openai.com/v1"))
	if err != nil {
		return nil, errors.New("base_url is not a URL")
	}
	api := &openAIEmbedder{
		client: client, address: base.JoinPath("embeddings").String(), model: cfg.Model,
		header:   http.Header{"Authorization": {"Bearer " + cfg.APIKey}, "Content-Type": {"application/json"}, "User-Agent": {"aura-gateway"}},
		redactor: redact.New(append(redact.Credentials(base, nil), cfg.APIKey)...),
	}
	return &embedder{request: api.request, batchSize: batchSize}, nil
}

func (e *openAIEmbedder) request(ctx context.Context, texts []string, _ purpose) ([][]float32, int64, error) {
	body, err := e.post(ctx, map[string]any{"model": e.model, "input": texts, "encoding_format": "float"})
	if err != nil {
		return nil, 0, err
	}
	type item struct {
		Index     int
		Embedding []float32
	}
	var reply struct{ Data []item }
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, 0, fmt.Errorf("%w: %w", errBadReply, err)
	}
	slices.SortStableFunc(reply.Data, func(a, b item) int { return cmp.Compare(a.Index, b.Index) })
	vectors := make([][]float32, len(reply.Data))
	for i, found := range reply.Data {
		vectors[i] = found.Embedding
	}
	return vectors, gjson.GetBytes(body, "usage.prompt_tokens").Int(), nil
}

func (e *openAIEmbedder) post(ctx context.Context, input any) ([]byte, error) {
	encoded, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	request.Header = e.header.Clone()
	// Embedding changes nothing, and this lets net/http send again on a kept connection that had been closed.
	request.Header["Idempotency-Key"] = nil
	response, err := boundedClient{e.client}.Do(request)
	if withURL, failed := errors.AsType[*url.Error](err); failed {
		return nil, withURL.Err // the URL may hold a secret
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadReply, err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, &refusal{status: response.StatusCode, text: e.redactor.Replace(string(body))}
	}
	return body, nil
}

// boundedClient fails a reply at maxReplyBytes.
type boundedClient struct{ client *http.Client }

func (c boundedClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.client.Do(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}
