package apicall

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// No two APIs word a request that is too long alike. overflow_test.go has a sample of each wording.
var (
	saysOverflow = anyOf(
		`context[ _](?:length|window|size|limit)`,
		`(?:prompt|input) is too long`,
		`input token count|too many input tokens|input tokens exceed`,
		`maximum (?:model|prompt) length`,
		`n_keep.{0,20}n_ctx`,
		// vLLM gives the reply what the prompt leaves, and then refuses that number.
		`max_tokens must be at least 1, got -`,
	)
	// A JSON body may escape ">".
	statesWindow = anyOf(
		`(?:context|model|prompt) (?:length|size)(?: is| of|:)?(?: only)? \(?(\d+)`,
		`(?:tokens|\+ \d+) (?:>|\\u003e) (\d+)`,
		`(?:tokens allowed|configured limit of|max input tokens:|only supports up to|n_ctx:?) \(?(\d+)`,
		`with (\d+) maximum context length`,
	)
	// The count is that of the input. Where an API gives a sum, a second group has the reply's share.
	// vLLM's "at least" is left out, since it is only where vLLM stopped counting.
	statesCounted = anyOf(
		`you requested (?:about )?(\d+) tokens(?: \([^)]*?(\d+) (?:in|for) the (?:completion|output))?`,
		`(?:resulted in|request has|(?:request|prompt) contains|you passed|keep the first) (\d+) (?:input )?tokens`,
		`(?:request|input length) \((\d+) tokens`,
		`(?:too long:|context limit:|input token count(?: is|:)?|prompt \(length|n_keep:?) \(?(\d+)`,
	)
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
}

// statedTokens returns the first number that the pattern captures, less any second. It returns 0 if the
// text gives no such number.
func statedTokens(pattern *regexp.Regexp, text string) int {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	var numbers [2]int64
	for i, digits := range slices.DeleteFunc(match[1:], func(group string) bool { return group == "" }) {
		number, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			return 0
		}
		numbers[i] = number
	}
	return int(max(numbers[0]-numbers[1], 0))
}

// windowStep divides every window that llama.cpp makes, and those that Ollama chooses.
const windowStep = 256

// windowFilled returns an Overflow if the reply ran into the end of the window before it had any text, as
// in its reasoning or a tool call. A shorter request can then take its place.
//
// llama.cpp and Ollama report this as they do the limit on output, so the counts decide: the output is at
// no likely limit, and the total is at a likely window, or with Ollama one token past it.
func (a *Attempt) windowFilled() error {
	cfg := a.model.cfg
	likely := func(tokens, configured int64) bool {
		return tokens == configured || tokens%windowStep == 0 || tokens%1000 == 0
	}
	if !a.Truncated || a.HasText() || a.Usage.Input == 0 || likely(a.Usage.Output, cfg.MaxTokens) {
		return nil
	}
	for _, window := range []int64{a.Usage.Total(), a.Usage.Total() - 1} {
		if likely(window, int64(cfg.ContextWindow)) {
			return Overflow.Because(fmt.Sprintf("the reply reached the context length of %d; the request has %d tokens", window, a.Usage.Input))
		}
	}
	return nil
}
