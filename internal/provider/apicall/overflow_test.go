package apicall

import (
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/redact"
)

// inStream stands for the status of an error that comes inside a 200 response.
const inStream = 0

func wantOverflow(t *testing.T, fault *Fault, window, counted int) {
	t.Helper()
	got := fault.failure(redact.New())
	if got.Kind != content.Overflow || got.Window != window || got.Counted != counted {
		t.Errorf("got a window of %d and a count of %d in %q, want an overflow with %d and %d", got.Window, got.Counted, got, window, counted)
	}
}

// The bodies marked "seen" came from the running servers. The others follow the makers' source, or what
// their users have reported.
func TestRecognizesOverflowAndItsNumbers(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		status          int
		body            string
		window, counted int
	}{
		"llama-server, seen on all three APIs":   {400, `{"error":{"code":400,"message":"request (5011 tokens) exceeds the available context size (4096 tokens), try increasing it","type":"exceed_context_size_error","n_prompt_tokens":5011,"n_ctx":4096}}`, 4096, 5011},
		"llama-server, seen with a shared cache": {inStream, `{"code":500,"message":"Context size has been exceeded.","type":"server_error"}`, 0, 0},

		"Ollama, seen":             {400, `{"error":"the input length exceeds the context length"}`, 0, 0},
		"Ollama in a stream":       {inStream, `"the input length exceeds the context length"`, 0, 0},
		"Ollama over llama-server": {400, `{"error":"{\"error\":{\"code\":400,\"message\":\"request (5011 tokens) exceeds the available context size (4096 tokens), try increasing it\"}}"}`, 4096, 5011},
		"Ollama over MLX":          {400, `{"error":"input length (9000 tokens) exceeds the model's maximum context length (8192 tokens)"}`, 8192, 9000},
		"Ollama's cloud":           {400, `{"error":"The prompt is too long: 140000, model maximum context length: 131072"}`, 131072, 140000},

		"OpenAI":                 {400, `This model's maximum context length is 128000 tokens. However, your messages resulted in 130500 tokens.`, 128000, 130500},
		"OpenAI, with the reply": {400, `This model's maximum context length is 8192 tokens. However, you requested 9100 tokens (7000 in the messages, 100 in the functions, and 2000 in the completion).`, 8192, 7100},
		"OpenAI's input limit":   {400, `{"error":{"message":"Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 280000 tokens.","code":"context_length_exceeded"}}`, 272000, 280000},
		"OpenAI's Responses":     {inStream, `{"type":"invalid_request_error","code":"context_length_exceeded","message":"Your input exceeds the context window of this model."}`, 0, 0},

		"Anthropic":                 {400, `prompt is too long: 210000 tokens > 200000 maximum`, 200000, 210000},
		"Anthropic, escaped":        {400, `{"message":"prompt is too long: 210000 tokens \u003e 200000 maximum"}`, 200000, 210000},
		"Anthropic, with the reply": {400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length", 200000, 190000},
		"Anthropic, in bytes":       {413, `{"type":"error","error":{"type":"request_too_large"}}`, 0, 0},

		"Bedrock":          {400, `{"message":"Input is too long for requested model."}`, 0, 0},
		"Bedrock's Claude": {400, `The model returned the following errors: prompt is too long: 200100 tokens > 200000 maximum`, 200000, 200100},
		"Bedrock's Nova":   {400, `Input Tokens Exceeded: Number of input tokens exceeds maximum length.`, 0, 0},
		"Bedrock's Titan":  {400, `Too many input tokens. Max input tokens: 8192, request input token count: 9500`, 8192, 9500},

		"Gemini":                {400, `The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).`, 1048576, 1100000},
		"Gemini, with no count": {400, `The input token count exceeds the maximum number of tokens allowed 1048576.`, 1048576, 0},
		"Gemini on Vertex":      {400, `Unable to submit request because the input token count is 40000 but model only supports up to 32768.`, 32768, 40000},

		"vLLM, request has":       {400, `This model's maximum context length is 8192 tokens and your request has 3000 input tokens (8000 > 8192 - 3000).`, 8192, 3000},
		"vLLM, you passed":        {400, `You passed 9000 input tokens and requested 0 output tokens. However, the model's context length is only 8192 tokens, resulting in a maximum input length of 8192 tokens.`, 8192, 9000},
		"vLLM, in characters":     {400, `You passed 90000 input characters and requested 0 output tokens. However, the model's context length is only 8192 tokens`, 8192, 0},
		"vLLM, contains":          {400, `This model's maximum context length is 8192 tokens. However, you requested 1000 output tokens and your prompt contains 8000 input tokens`, 8192, 8000},
		"vLLM, at least":          {400, `This model's maximum context length is 8192 tokens. However, you requested 1000 output tokens and your prompt contains at least 7193 input tokens`, 8192, 0},
		"vLLM's engine":           {400, `The decoder prompt (length 9000) is longer than the maximum model length of 8192.`, 8192, 9000},
		"vLLM, with no room left": {400, `max_tokens must be at least 1, got -808.`, 0, 0},

		"LM Studio":                  {400, `{"error":"Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens, which is not enough."}`, 4096, 9000},
		"LM Studio, n_keep":          {400, `The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 9000>= n_ctx: 4096).`, 4096, 9000},
		"LM Studio, cannot truncate": {inStream, `{"message":"Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)"}`, 4096, 9000},
		"LM Studio, in a reply":      {inStream, `{"message":"Reached context length of 4096 tokens with model (arch: gpt-oss) that does not currently support mid-generation context overflow."}`, 4096, 0},

		"OpenRouter":                             {400, `This endpoint's maximum context length is 32768 tokens. However, you requested about 40000 tokens (30000 of text input, 2000 of tool input, 8000 in the output).`, 32768, 32000},
		"OpenRouter, with no limit on the reply": {400, `This endpoint's maximum context length is 32768 tokens. However, you requested about 40000 tokens (40000 of text input).`, 32768, 40000},

		"Mistral": {400, `Prompt contains 40000 tokens, too large for model with 32768 maximum context length`, 32768, 40000},
		"xAI":     {400, `This model's maximum prompt length is 131072 but the request contains 140000 tokens.`, 131072, 140000},

		"numbers beyond belief": {400, `prompt is too long: 99999999999999999999 tokens > 99999999999 maximum`, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			if row.status == inStream {
				wantOverflow(t, StreamFault([]byte(row.body)), row.window, row.counted)
			} else {
				wantOverflow(t, StatusFault(row.status, row.body), row.window, row.counted)
			}
		})
	}
}

func TestOtherLimitsAreNotOverflow(t *testing.T) {
	t.Parallel()
	for body, status := range map[string]int{
		`Too many tokens, please wait before trying again.`:                                    429,
		`Quota exceeded for metric: input token count, limit: 250000`:                          429,
		`max_tokens is too large: 32000. This model supports at most 16384 completion tokens.`: 400,
		`Invalid 'tools': array too long. Expected an array with maximum length 128`:           400,
		`max_tokens must be at least 1, got 0.`:                                                400,
	} {
		if fault := StatusFault(status, body); fault.Kind == Overflow {
			t.Errorf("%q is taken for an overflow", body)
		}
	}
}

func TestTellsAFullWindowFromTheLimitOnOutput(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		cfg           config.LLM
		input, output int64
		text          string
		whole         bool
		window        int
	}{
		"llama-server":             {input: 4093, output: 3, window: 4096},
		"Ollama":                   {input: 4094, output: 3, window: 4096},
		"below max_tokens":         {cfg: config.LLM{MaxTokens: 500}, input: 9700, output: 300, window: 10000},
		"an odd context_window":    {cfg: config.LLM{ContextWindow: 4321}, input: 4300, output: 21, window: 4321},
		"at max_tokens":            {cfg: config.LLM{MaxTokens: 96}, input: 4000, output: 96},
		"at the provider's limit":  {input: 1024, output: 16384},
		"at no window":             {input: 1234, output: 77},
		"with text already shown":  {input: 4093, output: 3, text: "The"},
		"a reply that just fitted": {input: 4093, output: 3, whole: true},
		"with no counts":           {},
	} {
		t.Run(name, func(t *testing.T) {
			attempt := &Attempt{model: &model{cfg: &row.cfg}, Usage: content.Usage{Input: row.input, Output: row.output}, Truncated: !row.whole}
			attempt.text.WriteString(row.text)
			err := attempt.windowFilled()
			if (err != nil) != (row.window > 0) {
				t.Fatalf("got %v, want a full window of %d", err, row.window)
			}
			if err != nil {
				wantOverflow(t, asFault(err), row.window, int(row.input))
			}
		})
	}
}
