package task

import (
	"strings"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// The two verdicts on a request for approval.
const (
	Approve = "approve"
	Deny    = "deny"
)

// textDecidesKey is false in the metadata of a message whose sender may not have seen the latest question.
const textDecidesKey = "aura_text_decides"

// Verdict returns Approve or Deny if a message is only text and all of that text is a decision, whatever its case and
// end punctuation. Otherwise, or if the message says that its text decides nothing, it returns "".
func Verdict(message *a2a.Message) string {
	const longest = 256 // spares a long prompt the copies below
	if decides, given := message.Metadata[textDecidesKey].(bool); given && !decides {
		return ""
	}
	size := 0
	for _, part := range message.Parts {
		text, isText := part.Content.(a2a.Text)
		size += len(text)
		if !isText || size > longest {
			return ""
		}
	}
	word := strings.TrimRightFunc(MessageText(message), func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSpace(r) })
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "approve", "approved", "yes":
		return Approve
	case "deny", "denied", "reject", "rejected", "no":
		return Deny
	}
	return ""
}

// AsksApproval reports whether a task with this status waits for a decision.
func AsksApproval(status a2a.TaskStatus) bool {
	return status.State == a2a.TaskStateInputRequired && strings.HasPrefix(MessageText(status.Message), ApprovalQuestion)
}
