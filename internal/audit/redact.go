package audit

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/aura-gateway/aura/internal/redact"
)

const mark = "[redacted]"

var (
	// secretName matches the members whose value is a credential whatever it looks like. "secret" alone is
	// left out, since for Kubernetes tools it is the name of the thing that was touched.
	secretName  = regexp.MustCompile(`(?i)^(token|authorization|.*(password|passwd|passphrase|(api|secret|private|access)[-_]?key|(access|refresh|auth|bearer|api|session)[-_]?token|client[-_]?secret))$`)
	signedToken = regexp.MustCompile(`eyJ[\w-]+\.eyJ[\w-]+\.[\w-]*`)
	// urlPassword takes no quote, bracket or operator of a shell, or a command could be hidden in its place.
	urlPassword = regexp.MustCompile(`(://[^\s/:@]*:)[\w.~%!$*+,=:#^?-]+@`)
)

// redact cleans the members that a model, an approver or an operator wrote.
func (l *Log) redact(line *Line) {
	given := redact.New(line.Secrets...)
	clean := func(text string) string {
		if text == "" {
			return ""
		}
		if own := l.options.Secrets(text); len(own) > 0 {
			text = redact.New(slices.Concat(own, line.Secrets)...).Replace(text)
		} else {
			text = given.Replace(text)
		}
		return urlPassword.ReplaceAllString(signedToken.ReplaceAllLiteralString(text, mark), "${1}"+mark+"@")
	}
	if line.Source == "" { // otherwise the name is the source's, and not the model's
		line.Tool = clean(line.Tool)
	}
	line.Reason, line.Request = clean(line.Reason), clean(line.Request)
	if len(line.Arguments) > 0 {
		line.Arguments = cleanJSON(bytes.ToValidUTF8(line.Arguments, []byte("\ufffd")), clean)
	}
}

// Holds reports whether these secrets would change how the arguments are written.
func Holds(arguments []byte, secrets []string) (holds bool) {
	if len(secrets) == 0 {
		return false
	}
	redactor := redact.New(secrets...)
	cleanJSON(bytes.ToValidUTF8(arguments, []byte("\ufffd")), func(text string) string {
		holds = holds || redactor.Replace(text) != text
		return text
	})
	return holds
}

// cleanJSON cleans each string after decoding it, so that no escape hides a secret. The rest stays as it was
// written, since decoding would round numbers and drop a repeated member. What is not JSON becomes one string.
func cleanJSON(document []byte, clean func(string) string) []byte {
	if !json.Valid(document) {
		return quote(clean(string(document)))
	}
	var cleaned []byte
	var before string
	for {
		start := bytes.IndexByte(document, '"')
		if start < 0 {
			return append(cleaned, document...)
		}
		end := start + stringLength(document[start:])
		gap, literal := document[:start], document[start:end]
		var text string
		_ = json.Unmarshal(literal, &text) // the document is valid
		if string(bytes.TrimSpace(gap)) == ":" && secretName.MatchString(before) {
			literal = quote(mark)
		} else if safe := clean(text); safe != text {
			literal = quote(safe)
		}
		cleaned, document, before = append(append(cleaned, gap...), literal...), document[end:], text
	}
}

// stringLength measures the valid JSON string at the start of a text, with its quotes.
func stringLength(text []byte) int {
	at := 1
	for ; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at + 1
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return quoted
}
