package audit

import (
	"regexp"
	"slices"
	"strings"
)

// Hiding a common word wherever it occurs would hide what a tool was asked to do. So a setting counts as a
// credential only if its name says so and it is not short, or if it is a fixed header's and as long as a random token.
const (
	shortestNamed = 8
	shortestToken = 24
	// shortestCookie is higher, since many cookies hold only a name or a preference.
	shortestCookie = 16
)

var secretSetting = regexp.MustCompile(`(?i)(^|[-_])((api)?key|token|secret|password|passwd|credential|auth|authorization|cookie|pat|jwt|bearer|assertion)s?(_\d+)?$`)

// SecretsIn returns the credentials among NAME=value pairs.
func SecretsIn(environment []string) (secrets []string) {
	for _, pair := range environment {
		name, value, _ := strings.Cut(pair, "=")
		value = strings.TrimSpace(value)
		if len(value) >= shortestNamed && secretSetting.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// SecretsInHeader returns the credentials in a fixed header's value, without any scheme such as Bearer.
func SecretsInHeader(name, value string) []string {
	if secretSetting.MatchString(name) {
		return wordsOf(value, shortestNamed)
	}
	return wordsOf(value, shortestToken)
}

// SecretsInForwarded is SecretsInHeader for one that a caller sent, with the names that it has on its way. Only they count,
// since a long value is as often an id that belongs in a call's arguments.
func SecretsInForwarded(values []string, names ...string) []string {
	switch {
	case !slices.ContainsFunc(names, secretSetting.MatchString):
		return nil
	case slices.Contains(names, "Cookie"):
		return wordsOf(strings.Join(values, " "), shortestCookie)
	}
	return wordsOf(strings.Join(values, " "), shortestNamed)
}

func wordsOf(value string, shortest int) (secrets []string) {
	for word := range strings.FieldsSeq(value) {
		word = strings.TrimRight(word, ",;")
		_, assigned, _ := strings.Cut(word, "=") // as in a cookie
		for _, part := range []string{word, assigned} {
			if len(part) >= shortest {
				secrets = append(secrets, part)
			}
		}
	}
	return secrets
}
