package knowledge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/smithy-go"
	"github.com/tidwall/gjson"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/outbound/awsclient"
)

var errNoCredentials = errors.New("the AWS credential chain gave no credentials")

// bedrockFamily is how one maker's embedding models are asked.
type bedrockFamily struct {
	batchSize int
	input     func(texts []string, use purpose) map[string]any
	// vectors is a gjson path to the reply's list of vectors.
	vectors string
}

var bedrockFamilies = map[string]bedrockFamily{
	"amazon.titan-embed-text-v1": {batchSize: 1, vectors: "[embedding]", input: func(texts []string, _ purpose) map[string]any {
		return map[string]any{"inputText": texts[0]}
	}},
	"amazon.titan-embed-text-v2": {batchSize: 1, vectors: "[embedding]", input: func(texts []string, _ purpose) map[string]any {
		return map[string]any{"inputText": texts[0], "dimensions": 1024, "normalize": true}
	}},
	// Cohere's vectors are under their type, or else are the list itself.
	"cohere.embed-": {batchSize: batchSize, vectors: "[embeddings.float,embeddings].0", input: func(texts []string, use purpose) map[string]any {
		return map[string]any{"texts": texts, "input_type": use, "embedding_types": []string{"float"}}
	}},
}

// familyOf also knows an id with a region before it, and an ARN that holds the id.
func familyOf(model string) (bedrockFamily, error) {
	for name, family := range bedrockFamilies {
		if strings.Contains(model, name) {
			return family, nil
		}
	}
	return bedrockFamily{}, errors.New("model must be amazon.titan-embed-text-v1, amazon.titan-embed-text-v2:0 or one that starts with cohere.embed-")
}

func newBedrockEmbedder(ctx context.Context, cfg config.Embedder, client *http.Client) (*embedder, error) {
	family, err := familyOf(cfg.Model)
	if err != nil {
		return nil, err
	}
	settings, err := awsclient.Load(ctx, cfg.Region, cfg.Profile, boundedClient{client}, errNoCredentials)
	if err != nil {
		return nil, err
	}
	runtime := bedrockruntime.NewFromConfig(settings, func(options *bedrockruntime.Options) {
		options.BaseEndpoint = awsclient.Endpoint(cfg.BaseURL, "BEDROCK_RUNTIME")
	})
	return &embedder{batchSize: family.batchSize, request: func(ctx context.Context, texts []string, use purpose) (vectors [][]float32, tokens int64, err error) {
		body, err := json.Marshal(family.input(texts, use))
		if err != nil {
			return nil, 0, err
		}
		output, err := runtime.InvokeModel(ctx, &bedrockruntime.InvokeModelInput{
			ModelId: &cfg.Model, Body: body, ContentType: aws.String("application/json"), Accept: aws.String("application/json"),
		})
		if err != nil {
			return nil, 0, awsRefusal(err)
		}
		if err := json.Unmarshal([]byte(gjson.GetBytes(output.Body, family.vectors).Raw), &vectors); err != nil {
			return nil, 0, fmt.Errorf("%w: %w", errBadReply, err)
		}
		return vectors, gjson.GetBytes(output.Body, "inputTextTokenCount").Int(), nil
	}}, nil
}

// awsRefusal leaves out the message of a 403, since one about a signature quotes the session token.
func awsRefusal(err error) error {
	var response interface{ HTTPStatusCode() int }
	said, answered := errors.AsType[smithy.APIError](err)
	switch {
	case !answered || !errors.As(err, &response):
		return err
	case response.HTTPStatusCode() == http.StatusForbidden && said.ErrorCode() != "AccessDeniedException":
		return &refusal{status: http.StatusForbidden, text: said.ErrorCode()}
	}
	return &refusal{status: response.HTTPStatusCode(), text: said.ErrorCode() + ": " + said.ErrorMessage()}
}
