package tenancy

import (
	"strings"
	"unicode/utf8"

	"github.com/aura-gateway/aura/internal/config"
)

// A user that a token names always gets its prefix. A user that a header names gets one only if the name already
// starts with either prefix. So the usual case allocates nothing, and two different users never get one name.
const (
	tokenUserPrefix  = config.TokenUserPrefix
	headerUserPrefix = config.HeaderUserPrefix
)

const maxUserBytes = 256

func tokenUser(subject string) string { return tokenUserPrefix + subject }

func headerUser(values []string) (string, error) {
	if len(values) == 0 {
		return "", nil
	}
	// With two values, a proxy has added its own to one that the client made up.
	user := values[0]
	if len(values) > 1 || len(user) > maxUserBytes || !utf8.ValidString(user) {
		return "", errBadUser
	}
	if strings.HasPrefix(user, tokenUserPrefix) || strings.HasPrefix(user, headerUserPrefix) {
		return headerUserPrefix + user, nil
	}
	return user, nil
}
