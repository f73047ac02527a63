package main

import (
	"context"
	"iter"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/aura-gateway/aura/internal/task"
)

type usage struct{ input, output int64 }

// A source passes the pieces of an answer to emit, until emit returns false.
type source func(ctx context.Context, prompt string, emit func(string) bool) (usage, error)

func echo(_ context.Context, prompt string, emit func(string) bool) (usage, error) {
	var words int64
	for word := range strings.SplitAfterSeq(prompt, " ") {
		if !emit(word) {
			break
		}
		words++
	}
	return usage{words, words}, nil
}

func askModel(baseURL string, httpClient *http.Client) source {
	client := openai.NewClient(option.WithBaseURL(baseURL), option.WithAPIKey("unused"), option.WithHTTPClient(httpClient))
	return func(ctx context.Context, prompt string, emit func(string) bool) (usage, error) {
		stream := client.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{
			Model:         "echo",
			Messages:      []openai.ChatCompletionMessageParamUnion{openai.SystemMessage("Repeat the prompt."), openai.UserMessage(prompt)},
			StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
		})
		defer stream.Close()
		var used usage
		for stream.Next() {
			chunk := stream.Current()
			used = usage{chunk.Usage.PromptTokens, chunk.Usage.CompletionTokens}
			if len(chunk.Choices) > 0 && chunk.Choices[0].Delta.Content != "" && !emit(chunk.Choices[0].Delta.Content) {
				break
			}
		}
		return used, stream.Err()
	}
}

// answering emits the gateway's stream: the task, the deltas, the whole answer and the last status.
func answering(ask source) a2asrv.AgentExecutorFunc {
	return func(ctx context.Context, turn *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			working := a2a.NewSubmittedTask(turn, turn.Message)
			working.Status.State = a2a.TaskStateWorking
			wanted := yield(working, nil)
			if !wanted {
				return
			}
			var answer strings.Builder
			used, err := ask(ctx, task.MessageText(turn.Message), func(text string) bool {
				delta := textEvent(turn, task.ResponseID, task.ResponseName, text)
				delta.Append = answer.Len() > 0
				answer.WriteString(text)
				wanted = yield(delta, nil)
				return wanted
			})
			if !wanted {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
			final := textEvent(turn, task.FinalID, task.FinalName, answer.String())
			final.LastChunk = true
			final.Artifact.Metadata = map[string]any{"input_tokens": used.input, "output_tokens": used.output, "total_tokens": used.input + used.output}
			if yield(final, nil) {
				yield(a2a.NewStatusUpdateEvent(turn, a2a.TaskStateCompleted, nil), nil)
			}
		}
	}
}

func textEvent(turn *a2asrv.ExecutorContext, id a2a.ArtifactID, name, text string) *a2a.TaskArtifactUpdateEvent {
	return &a2a.TaskArtifactUpdateEvent{
		TaskID:    turn.TaskID,
		ContextID: turn.ContextID,
		Artifact:  &a2a.Artifact{ID: id, Name: name, Parts: a2a.ContentParts{a2a.NewTextPart(text)}},
	}
}
