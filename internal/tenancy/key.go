package tenancy

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
)

// APIKeyHeader is X-API-Key, spelled as net/http keeps it.
const APIKeyHeader = "X-Api-Key"

const authorizationHeader = "Authorization"

type digest = [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

// NewKey returns a random key, and the entry that stands for it in a tenant's api_keys.
func NewKey() (key, hash string) {
	key = "aura_" + rand.Text()
	sum := digestOf(key)
	return key, config.KeyHashPrefix + hex.EncodeToString(sum[:])
}

// credential returns what a request presents to the gateway, or "" for nothing or for several
// things. With an API key header, Authorization is the caller's to pass on.
func credential(header http.Header) (secret string, isBearer bool) {
	values, hasKey := header[APIKeyHeader]
	if !hasKey {
		values = header[authorizationHeader]
	}
	switch {
	case len(values) != 1:
		return "", false
	case hasKey:
		return values[0], false
	}
	return bearerToken(values[0]), true
}

func bearerToken(value string) string {
	scheme, token, _ := strings.Cut(value, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimLeft(token, " ")
}
