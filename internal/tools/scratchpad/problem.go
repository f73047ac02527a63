package scratchpad

import (
	"fmt"
	"strings"
)

// footerBytes is kept free for the last line of a result, which says what was shown and how to go on.
const footerBytes = 230

// problem is a failure or a cut, in Aura's shape: {"error":…,"message":…,"suggestions":[…]}.
type problem struct {
	code, message string
	suggestions   []string
}

func newProblem(code, message string, suggestions ...string) *problem {
	return &problem{code, message, suggestions}
}

// within writes the problem as JSON, shortening its message to fit.
func (p *problem) within(maxBytes int) string {
	suggestions := make([]string, len(p.suggestions))
	for i, suggestion := range p.suggestions {
		suggestions[i] = quote(suggestion)
	}
	message := clip(p.message, maxBytes)
	for {
		text := fmt.Sprintf(`{"error":%q,"message":%s,"suggestions":[%s]}`, p.code, quote(message), strings.Join(suggestions, ","))
		if len(text) <= maxBytes || message == "" {
			return text
		}
		message = clip(message, len(message)*9/10)
	}
}

// room is how many bytes a result may have before its footer.
func (c *call) room() int {
	return max(c.maxBytes-footerBytes, 100)
}

// tooLarge is the footer of a result that was cut.
func (c *call) tooLarge(shown string, suggestions ...string) string {
	return newProblem(c.tool+"_too_large", shown, suggestions...).within(footerBytes)
}

// whole is the footer of a result that holds all that was asked.
func whole(shown string) string {
	return "[" + shown + "]"
}

func outOfRange(name string, value, total int, noun string) *problem {
	return newProblem(name+"_out_of_range", fmt.Sprintf("%s=%d is past the end: there are %s.", name, value, counted(total, noun)), "Use a smaller "+name)
}
