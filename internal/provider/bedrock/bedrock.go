// Package bedrock speaks Amazon Bedrock's Converse API.
package bedrock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/schemas"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/transport/http/protocol/restjson1"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

type api struct {
	client *bedrockruntime.Client
	// fixed holds the fields that are the same on every call.
	fixed bedrockruntime.ConverseStreamInput
}

// New returns the API of Bedrock in a region. Credentials come from the standard AWS chain, and
// are first fetched by a call.
func New(ctx context.Context, cfg *config.LLM, client apicall.Client) (apicall.API, error) {
	fixed, err := fixedInput(cfg)
	if err != nil {
		return nil, err
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(cfg.Region),
		awsconfig.WithSharedConfigProfile(cfg.Profile),
		// The "auto" mode would ask the metadata service for its region.
		awsconfig.WithDefaultsMode(aws.DefaultsModeStandard),
		awsconfig.WithLogger(logging.Nop{}),
	)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	}
	return &api{fixed: fixed, client: bedrockruntime.NewFromConfig(settings, func(options *bedrockruntime.Options) {
		options.HTTPClient = sender{client}
		options.Credentials = credentials{settings.Credentials}
		options.Retryer, options.RetryMaxAttempts = aws.NopRetryer{}, 0
		// An endpoint that was set for all of AWS, say for a local S3, must not get prompts.
		options.BaseEndpoint = nil
		if endpoint := cmp.Or(cfg.BaseURL, os.Getenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME")); endpoint != "" {
			options.BaseEndpoint = &endpoint
		}
	})}, nil
}

func fixedInput(cfg *config.LLM) (bedrockruntime.ConverseStreamInput, error) {
	input := bedrockruntime.ConverseStreamInput{ModelId: &cfg.Model, InferenceConfig: &types.InferenceConfiguration{}}
	if cfg.MaxTokens > 0 {
		input.InferenceConfig.MaxTokens = new(int32(min(cfg.MaxTokens, math.MaxInt32)))
	}
	if cfg.Temperature != nil {
		input.InferenceConfig.Temperature = new(float32(*cfg.Temperature))
	}
	switch cfg.ReasoningEffort {
	case "":
	case "none", "minimal":
		return input, errors.New(`reasoning_effort cannot be below "low"`)
	default:
		input.OutputConfig = &types.OutputConfig{Effort: &cfg.ReasoningEffort}
	}
	if len(cfg.AdditionalParams) > 0 {
		input.AdditionalModelRequestFields = document.NewLazyDocument(cfg.AdditionalParams)
	}
	return input, nil
}

// credentials tells a failure of the chain from other errors.
type credentials struct{ aws.CredentialsProvider }

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		// The chain's own error can quote the output of a credential_process.
		return found, apicall.Unauthorized.Because("the AWS credential chain gave no credentials")
	}
	return found, nil
}

// sender hides the WriteTo of the SDK's request bodies. That method fails once a response has
// begun, and if the transport is still checking the body's length it then drops the connection.
type sender struct{ apicall.Client }

func (s sender) Do(request *http.Request) (*http.Response, error) {
	request.Body = struct{ io.ReadCloser }{request.Body}
	return s.Client.Do(request)
}

// ownDecoder gives a call an event decoder to itself. The client's is not safe for concurrent use.
func ownDecoder(options *bedrockruntime.Options) {
	options.Protocol = restjson1.New(schemas.AmazonBedrockFrontendService)
}

func (a *api) Call(ctx context.Context, request *provider.Request, attempt *apicall.Attempt) error {
	output, err := a.client.ConverseStream(ctx, a.input(request), ownDecoder)
	if err != nil {
		return streamFault(err)
	}
	events := output.GetStream()
	defer events.Close()
	reply := stream{attempt: attempt, calls: map[int32]*apicall.Call{}}
	for event := range events.Events() {
		if err := reply.add(event); err != nil {
			return err
		}
	}
	if reply.stopped {
		return nil
	}
	if err := events.Err(); err != nil {
		return streamFault(err)
	}
	return apicall.CutShort()
}
