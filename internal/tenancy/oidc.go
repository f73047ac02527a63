package tenancy

import (
	"context"
	"errors"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/aura-gateway/aura/internal/config"
)

const (
	rememberedTokens = 10_000
	maxTokenBytes    = 64 << 10
)

// signingAlgorithms leaves out "none", and HMAC, for which a public key would pass as the secret.
var signingAlgorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
}

// issuer turns the tokens of one OIDC issuer into identities.
type issuer struct {
	config.OIDC
	tenants  map[string]*Tenant
	keys     *keyRing
	verified *lru.Cache[digest, verifiedToken]
}

type verifiedToken struct {
	identity Identity
	until    time.Time
}

func newIssuer(settings config.OIDC, tenants map[string]*Tenant, keys *keyRing) *issuer {
	i := &issuer{OIDC: settings, tenants: tenants, keys: keys}
	i.verified, _ = lru.New[digest, verifiedToken](rememberedTokens) // fails only for a size below 1
	return i
}

func (i *issuer) identify(ctx context.Context, raw string, sum digest) (Identity, error) {
	now := time.Now()
	if known, found := i.verified.Get(sum); found && now.Before(known.until) {
		return known.identity, nil
	}
	token, err := i.verify(ctx, raw)
	if err != nil {
		return Identity{}, err
	}
	tenant := i.tenantOf(token)
	if tenant == nil {
		return Identity{}, errUnlistedTenant
	}
	// A long-lived token is checked again, in case the issuer has withdrawn its key.
	known := verifiedToken{tenant.identity(tokenUser(token.Subject)), now.Add(min(token.Expiry.Sub(now), keyLifetime))}
	i.verified.Add(sum, known)
	return known.identity, nil
}

func (i *issuer) verify(ctx context.Context, raw string) (*oidc.IDToken, error) {
	if len(raw) > maxTokenBytes {
		return nil, errBadCredential
	}
	signature := &signatureCheck{keys: i.keys}
	rules := &oidc.Config{ClientID: i.Audience, SupportedSigningAlgs: signingAlgorithms}
	token, err := oidc.NewVerifier(i.Issuer, signature, rules).Verify(ctx, raw)
	_, expired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case errors.Is(signature.err, errIssuerDown):
		return nil, errIssuerDown
	case expired:
		return nil, errExpiredToken
	case err != nil || token.Subject == "":
		return nil, errBadCredential
	}
	return token, nil
}

// signatureCheck keeps the key ring's error for one token, because the verifier flattens it to text.
type signatureCheck struct {
	keys *keyRing
	err  error
}

func (c *signatureCheck) VerifySignature(ctx context.Context, raw string) (payload []byte, err error) {
	payload, c.err = c.keys.verify(ctx, raw)
	return payload, c.err
}

// tenantOf returns the one listed tenant that the claim names, as a string or in a list.
func (i *issuer) tenantOf(token *oidc.IDToken) (found *Tenant) {
	var claims map[string]any
	if token.Claims(&claims) != nil {
		return nil
	}
	names, isList := claims[i.TenantClaim].([]any)
	if !isList {
		names = []any{claims[i.TenantClaim]}
	}
	for _, value := range names {
		name, _ := value.(string)
		switch tenant := i.tenants[name]; {
		case tenant == nil:
		case found != nil && found != tenant:
			return nil
		default:
			found = tenant
		}
	}
	return found
}
