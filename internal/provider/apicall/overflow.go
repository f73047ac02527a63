package apicall

import (
	"regexp"
	"strconv"
)

// A refusal for overflow often gives the window and the size of the request. These are the words that
// come before each number from OpenAI, vLLM, llama.cpp, Anthropic and Gemini. A JSON body may escape ">".
var (
	statesWindow  = regexp.MustCompile(`(?i)(?:maximum (?:context|model|prompt) length (?:is|of) |available context size \(|tokens (?:>|\\u003e) |tokens allowed \(?)(\d+)`)
	statesCounted = regexp.MustCompile(`(?i)(?:resulted in |your request has |request \(|too long: |input token count \()(\d+)`)
)

// statedTokens returns 0 if the text gives no such number.
func statedTokens(pattern *regexp.Regexp, text string) int {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	tokens, err := strconv.ParseInt(match[1], 10, 32)
	if err != nil {
		return 0
	}
	return int(tokens)
}
