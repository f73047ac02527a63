// Package oidctest is an OpenID Connect issuer on loopback, for tests.
package oidctest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// What Table and Token agree on.
const (
	Audience    = "aura"
	TenantClaim = "org"
)

// Claims override those of a token. A nil value removes the claim.
type Claims map[string]any

// Issuer serves a discovery document and a key set, and signs tokens. It starts with an RSA key.
type Issuer struct {
	URL string

	t  testing.TB
	mu sync.Mutex
	// keys are all published, and the last one signs.
	keys     []jose.JSONWebKey
	down     bool
	requests int
}

// Start runs an issuer until the test ends.
func Start(t testing.TB) *Issuer {
	t.Helper()
	issuer := &Issuer{t: t}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	issuer.check(err)
	issuer.publish(key, jose.RS256)
	server := httptest.NewUnstartedServer(http.HandlerFunc(issuer.serve))
	issuer.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return issuer
}

func (i *Issuer) check(err error) {
	if err != nil {
		i.t.Helper()
		i.t.Fatal(err)
	}
}

func (i *Issuer) publish(key crypto.Signer, algorithm jose.SignatureAlgorithm) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = append(i.keys, jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(algorithm), Use: "sig"})
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.requests++
	w.Header().Set("Content-Type", "application/json")
	switch {
	case i.down:
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/.well-known/openid-configuration":
		_ = json.NewEncoder(w).Encode(map[string]any{
			"issuer": i.URL, "jwks_uri": i.URL + "/keys", "id_token_signing_alg_values_supported": []string{"RS256", "ES256", "HS256", "none"},
		})
	case r.URL.Path == "/keys":
		// Real sets hold kinds of key that a reader does not know.
		keys := []any{map[string]string{"kty": "unheard-of"}}
		for _, key := range i.keys {
			keys = append(keys, key.Public())
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"keys": keys})
	default:
		http.NotFound(w, r)
	}
}

// Table is the [oidc] table of a tenants file that trusts this issuer.
func (i *Issuer) Table() string {
	return fmt.Sprintf("[oidc]\nissuer = %q\naudience = %q\ntenant_claim = %q\n", i.URL, Audience, TenantClaim)
}

// Rotate publishes a new key and signs with it from now on.
func (i *Issuer) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.check(err)
	i.publish(key, jose.ES256)
}

// WithdrawOldKeys publishes only the key that signs.
func (i *Issuer) WithdrawOldKeys() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = i.keys[len(i.keys)-1:]
}

// SetDown makes every request fail, or work again.
func (i *Issuer) SetDown(down bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.down = down
}

// Requests counts the requests received.
func (i *Issuer) Requests() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.requests
}

func (i *Issuer) signingKey() jose.JSONWebKey {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.keys[len(i.keys)-1]
}

// Token signs a token that is good for an hour.
func (i *Issuer) Token(tenant, user string, overrides Claims) string {
	key := i.signingKey()
	return i.sign(key, i.payload(tenant, user, overrides))
}

// UnsignedToken is like Token, with the algorithm "none".
func (i *Issuer) UnsignedToken(tenant, user string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(i.payload(tenant, user, nil)) + "."
}

// HMACToken is like Token, signed by HS256 with the public key as the secret.
func (i *Issuer) HMACToken(tenant, user string) string {
	key := i.signingKey()
	public, err := x509.MarshalPKIXPublicKey(key.Public().Key)
	i.check(err)
	key.Key, key.Algorithm = pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), string(jose.HS256)
	return i.sign(key, i.payload(tenant, user, nil))
}

func (i *Issuer) payload(tenant, user string, overrides Claims) []byte {
	claims := Claims{"iss": i.URL, "aud": Audience, "sub": user, TenantClaim: tenant, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, overrides)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(claims)
	i.check(err)
	return payload
}

func (i *Issuer) sign(key jose.JSONWebKey, payload []byte) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	i.check(err)
	signed, err := signer.Sign(payload)
	i.check(err)
	token, err := signed.CompactSerialize()
	i.check(err)
	return token
}
