// Package investigation is a long tool-calling task for benchmarks and tests: an MCP server that
// returns logs, and the script of a model that reads them a call a round and then reports.
//
// The script keeps no state and reads only a request's last message, because the gateway may have
// shortened or summarized everything before it. The question and each call's id say what comes next.
package investigation

import (
	"cmp"
	"fmt"
	"strings"
)

// The usual size of an investigation.
const (
	ToolCount = 40
	LogBytes  = 12_000
)

// Case is one investigation. Cases with different numbers share no logs.
type Case struct {
	Number, Rounds int
	// LogBytes is the size of each result, to within a line.
	LogBytes int
}

const (
	questionFormat = "Incident %d: checkout is failing. Run %d searches, read %d bytes of logs from each, and report the cause."
	callIDFormat   = "call_%d_%d_%d_%d"
	pointerOpening = "[scratchpad: output saved to '"
)

// Question is the prompt that starts the case.
func (c Case) Question() string { return fmt.Sprintf(questionFormat, c.Number, c.Rounds, c.LogBytes) }

// Answer is the 200 words that end the case.
func (c Case) Answer() string {
	return fmt.Sprintf("Incident %d: %s", c.Number, prose(c.Number, 198))
}

// Message is the last message of a request to the model.
type Message struct {
	// CallID is set when the message is a tool's result.
	CallID, Text string
}

// Reply is what the model says: a tool call if Tool is set, and otherwise Text.
type Reply struct {
	Text                    string
	CallID, Tool, Arguments string
	// Case and Done, its finished rounds, are zero in a summary.
	Case Case
	Done int
}

// Next is the model's reply to a request. It is an error if the last result is neither the logs that
// were asked for nor a pointer to them.
func Next(last Message, toolsOffered bool) (Reply, error) {
	var c Case
	if last.CallID == "" {
		_, err := fmt.Sscanf(last.Text, questionFormat, &c.Number, &c.Rounds, &c.LogBytes)
		if err == nil && last.Text == c.Question() && (toolsOffered || c.Rounds == 0) {
			return c.after(0), nil
		}
	}
	if !toolsOffered {
		return Reply{Text: "Summary: " + prose(len(last.Text), 199)}, nil
	}
	var round int
	if _, err := fmt.Sscanf(last.CallID, callIDFormat, &c.Number, &c.Rounds, &c.LogBytes, &round); err != nil {
		return Reply{}, fmt.Errorf("the last message is neither a question nor a result: %.200q", cmp.Or(last.CallID, last.Text))
	}
	if !strings.HasPrefix(last.Text, pointerOpening) && last.Text != logs(c.Number, round, c.LogBytes) {
		return Reply{}, fmt.Errorf("the result of round %d is not its logs: %.200q (%d bytes)", round, last.Text, len(last.Text))
	}
	return c.after(round), nil
}

func (c Case) after(done int) Reply {
	reply := Reply{Case: c, Done: done}
	if done == c.Rounds {
		reply.Text = c.Answer()
		return reply
	}
	reply.CallID = fmt.Sprintf(callIDFormat, c.Number, c.Rounds, c.LogBytes, done+1)
	reply.Tool = toolName(done % ToolCount)
	reply.Arguments = fmt.Sprintf(`{"incident":%d,"page":%d,"max_bytes":%d,"namespace":"shop","query":"status>=500","since":"15m"}`,
		c.Number, done+1, c.LogBytes)
	return reply
}

// Tokens is what a model counts for that many bytes. Logs and JSON run near 2.5 bytes a token.
func Tokens(bytes int) int { return (2*bytes + 4) / 5 }
