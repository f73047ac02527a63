// Package redact takes secrets out of text that others wrote, before it is logged or shown.
//
// A short value is often a placeholder or a setting, and replacing it wherever its letters occur
// would garble the text. So one of under eight bytes is replaced only as a whole word, and one of
// under four is left alone.
package redact

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	mark = "[redacted]"
	// shortestWord and shortestAnywhere are the lengths that the package comment gives.
	shortestWord     = 4
	shortestAnywhere = 8
)

// Redactor replaces a fixed set of secrets. It is safe for concurrent use.
type Redactor struct {
	anywhere *strings.Replacer
	words    []string
}

// New returns a redactor of these secrets.
func New(secrets ...string) *Redactor {
	// Longest first, so that a secret that holds another goes whole.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	var pairs, words []string
	for _, secret := range secrets {
		if len(secret) >= shortestAnywhere {
			pairs = append(pairs, secret, mark)
		} else if len(secret) >= shortestWord {
			words = append(words, secret)
		}
	}
	return &Redactor{anywhere: strings.NewReplacer(pairs...), words: words}
}

// Credentials lists what may be secret in a request: the values of its headers and its query, with and
// without a scheme such as "Bearer". Short ones are left out, being settings such as a tenant's name.
func Credentials(location *url.URL, header http.Header) []string {
	var secrets []string
	for _, named := range []map[string][]string{header, location.Query()} {
		for _, values := range named {
			for _, value := range values {
				_, token, _ := strings.Cut(value, " ")
				secrets = append(secrets, value, token)
			}
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestAnywhere })
}

// Replace returns the text with "[redacted]" for each secret. Cut a text only afterwards, or a part of a
// secret may remain.
func (r *Redactor) Replace(text string) string {
	text = r.anywhere.Replace(text)
	for _, word := range r.words {
		text = replaceWord(text, word)
	}
	return text
}

func replaceWord(text, word string) string {
	var result strings.Builder
	copied := 0
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return result.String() + text[copied:]
		}
		start, end := from+at, from+at+len(word)
		if inWord(text, start-1) || inWord(text, end) {
			from = start + 1
			continue
		}
		result.WriteString(text[copied:start])
		result.WriteString(mark)
		copied, from = end, end
	}
}

func inWord(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
