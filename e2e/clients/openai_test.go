package clients

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/aura-gateway/aura/internal/testkit"
)

func chat(model, prompt string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)}}
}

func statusOf(err error) int {
	if failure, ok := errors.AsType[*openai.Error](err); ok {
		return failure.StatusCode
	}
	return 0
}

func TestOpenAIClientForGo(t *testing.T) {
	t.Parallel()
	g := startGateway(t, bearerToken)
	sdk := openai.NewClient(option.WithBaseURL(g.URL+"/v1"), option.WithAPIKey(g.token), option.WithMaxRetries(0))
	stream := func(t *testing.T, params openai.ChatCompletionNewParams, onText func()) (openai.ChatCompletion, error) {
		var sofar openai.ChatCompletionAccumulator
		chunks := sdk.Chat.Completions.NewStreaming(t.Context(), params)
		defer chunks.Close()
		for chunks.Next() {
			if !sofar.AddChunk(chunks.Current()) {
				t.Errorf("the client cannot add the chunk %s", chunks.Current().RawJSON())
			}
			if len(sofar.Choices) > 0 && sofar.Choices[0].Message.Content != "" {
				onText()
			}
		}
		return sofar.ChatCompletion, chunks.Err()
	}
	expectAnswer := func(t *testing.T, got openai.ChatCompletion, want string) {
		t.Helper()
		if len(got.Choices) != 1 || got.Choices[0].Message.Content != want || got.Choices[0].FinishReason != "stop" || got.Usage.TotalTokens == 0 {
			t.Errorf("got %+v with usage %+v, want %q, stop and token counts", got.Choices, got.Usage, want)
		}
	}

	t.Run("lists models", func(t *testing.T) {
		var ids []string
		for _, model := range testkit.Must(sdk.Models.List(t.Context()))(t).Data {
			ids = append(ids, model.ID)
		}
		if !slices.Equal(ids, []string{"alpha", "beta"}) {
			t.Errorf("the models are %q", ids)
		}
	})
	t.Run("chats", func(t *testing.T) {
		got := testkit.Must(sdk.Chat.Completions.New(t.Context(), chat("beta", "hello there")))(t)
		expectAnswer(t, *got, "beta: hello there")
		if choice := got.Choices[0]; choice.JSON.Logprobs.Raw() != "null" || choice.Message.JSON.Refusal.Raw() != "null" {
			t.Errorf("the API requires logprobs and refusal, and got %s", choice.RawJSON())
		}
	})
	t.Run("streams before the answer is whole", func(t *testing.T) {
		prompt, release := g.hold(t)
		params := chat("alpha", prompt)
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		expectAnswer(t, testkit.Must(stream(t, params, release))(t), "alpha: "+prompt)
	})
	t.Run("sees failures as errors", func(t *testing.T) {
		if _, err := sdk.Chat.Completions.New(t.Context(), chat("nobody", "hello")); statusOf(err) != http.StatusNotFound {
			t.Errorf("an unknown model: got %v", err)
		}
		if _, err := sdk.Models.List(t.Context(), option.WithAPIKey("wrong-0123456789abcdef")); statusOf(err) != http.StatusUnauthorized {
			t.Errorf("a wrong key: got %v", err)
		}
		for _, prompt := range []string{refusedPrompt, cutPrompt} {
			if _, err := sdk.Chat.Completions.New(t.Context(), chat("alpha", prompt)); statusOf(err) < http.StatusInternalServerError {
				t.Errorf("%q: got %v", prompt, err)
			}
			if got, err := stream(t, chat("alpha", prompt), func() {}); err == nil {
				t.Errorf("%q, streamed: got %+v and no error", prompt, got.Choices)
			}
		}
	})
}

func TestOpenAIClientForNode(t *testing.T) {
	t.Parallel()
	g := startGateway(t, bearerToken)
	if err := node(t, "client-openai.js", g.URL+"/v1", g.token, refusedPrompt, cutPrompt).Run(); err != nil {
		t.Fatal(err)
	}
}
