package tenancy

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"

	"github.com/aura-gateway/aura/internal/outbound"
)

const (
	// coolDown is the least time between two fetches, whatever tokens arrive.
	coolDown = 5 * time.Second
	// keyLifetime is how long keys are trusted before the issuer is asked again.
	keyLifetime    = 5 * time.Minute
	fetchTimeout   = 10 * time.Second
	maxIssuerReply = 1 << 20
)

// keyRing holds an issuer's signing keys. It stands in for oidc.RemoteKeySet, which asks the
// issuer again for every bad signature and never otherwise, so it does not notice a withdrawn key.
type keyRing struct {
	issuer  string
	client  *http.Client
	latest  atomic.Pointer[keyFetch]
	fetches singleflight.Group
	// checks has a place for each signature being checked. Anyone can send a forged token, so checks get
	// half the processors, and callers with a key or a remembered token always have the rest.
	checks chan struct{}
}

// keyFetch is the outcome of asking the issuer. A failed one keeps the keys from before it, so
// an outage locks nobody out.
type keyFetch struct {
	keys   oidc.StaticKeySet
	at     time.Time
	failed bool
}

func newKeyRing(issuer string, client *http.Client) *keyRing {
	if client == nil {
		client = outbound.NewClient()
	}
	bounded := *client
	bounded.Transport = boundedReplies{client.Transport}
	if client.Transport == nil {
		bounded.Transport = boundedReplies{http.DefaultTransport}
	}
	ring := &keyRing{issuer: issuer, client: &bounded, checks: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
	ring.latest.Store(&keyFetch{})
	return ring
}

// verify returns a token's payload, or errIssuerDown if the key may be one that could not be fetched.
func (r *keyRing) verify(ctx context.Context, raw string) ([]byte, error) {
	held := r.latest.Load()
	switch stale := time.Since(held.at) > keyLifetime; {
	case held.failed && time.Since(held.at) >= coolDown:
		r.startRefresh() // not awaited, since the issuer may still be hanging
	case stale:
		held = r.refresh(ctx)
	}
	payload, err := r.check(ctx, held, raw)
	if err == nil {
		return payload, nil
	}
	fresh := r.refresh(ctx)
	if fresh.failed {
		return nil, errIssuerDown
	}
	if fresh == held {
		return nil, err
	}
	return r.check(ctx, fresh, raw)
}

// check waits its turn, and never refuses for lack of one: until it is checked, a valid token looks like a forged one.
func (r *keyRing) check(ctx context.Context, fetch *keyFetch, raw string) ([]byte, error) {
	select {
	case r.checks <- struct{}{}:
		defer func() { <-r.checks }()
		return fetch.keys.VerifySignature(ctx, raw)
	case <-ctx.Done():
		return nil, errIssuerDown // the token was not judged, so this is no failed login
	}
}

func (r *keyRing) refresh(ctx context.Context) *keyFetch {
	select {
	case result := <-r.startRefresh():
		return result.Val.(*keyFetch)
	case <-ctx.Done():
		return &keyFetch{failed: true}
	}
}

// startRefresh fetches for all waiting requests at once, so no one request's context bounds it.
func (r *keyRing) startRefresh() <-chan singleflight.Result {
	return r.fetches.DoChan("", func() (any, error) {
		previous := r.latest.Load()
		if time.Since(previous.at) < coolDown {
			return previous, nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
		defer cancel()
		keys, err := r.fetchKeys(ctx)
		if err != nil {
			slog.Warn("cannot fetch the OIDC issuer's keys", "issuer", r.issuer, "error", fmt.Sprintf("%.300s", err))
			keys = previous.keys.PublicKeys
		}
		next := &keyFetch{keys: oidc.StaticKeySet{PublicKeys: keys}, at: time.Now(), failed: err != nil}
		r.latest.Store(next)
		return next, nil
	})
}

func (r *keyRing) fetchKeys(ctx context.Context) ([]crypto.PublicKey, error) {
	address, err := r.discoverKeySet(ctx)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("jwks_uri answered %d", response.StatusCode)
	}
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&set); err != nil {
		return nil, fmt.Errorf("reading jwks_uri: %w", err)
	}
	var keys []crypto.PublicKey
	for _, entry := range set.Keys {
		// RFC 7517 has readers skip the keys that they cannot use.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(entry) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key.Key)
		}
	}
	return keys, nil
}

func (r *keyRing) discoverKeySet(ctx context.Context) (string, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, r.client), r.issuer)
	if err != nil {
		return "", err
	}
	var document oidc.ProviderConfig
	if err := provider.Claims(&document); err != nil {
		return "", err
	}
	if strings.HasPrefix(r.issuer, "https:") && !strings.HasPrefix(document.JWKSURL, "https:") {
		return "", errors.New("jwks_uri does not use https")
	}
	return document.JWKSURL, nil
}

// boundedReplies caps each reply, which discovery would otherwise read whole.
type boundedReplies struct{ http.RoundTripper }

func (b boundedReplies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxIssuerReply)
	}
	return response, err
}
